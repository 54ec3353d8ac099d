#include <driftlock/checker/emulator/device.hpp>

#include "src/checker/emulator/machine.hpp"

#include <cstdio>

namespace driftlock::emulator {
namespace {

void learn(Machine& machine, const Clock& clock) {
  machine.checker.ordering.host_learns(clock);
  machine.checker.drop_finished_watches();
  std::erase_if(machine.output, [&](const auto& entry) {
    const Machine::Output& output = entry.second;
    if (!machine.checker.ordering.host_knows(output.stream, output.time)) return false;
    machine.has_printed = true;
    std::fputs(output.text.c_str(), stdout);
    return true;
  });
}

}  // namespace

Device::Device(const Schedule& schedule, Checks checks) {
  if ((schedule.warp_size != 32 && schedule.warp_size != 64) || schedule.resident_blocks == 0) {
    throw std::invalid_argument("a schedule needs warps of 32 or 64 and a resident block");
  }
  machine_ = std::make_unique<Machine>(schedule, checks);
}

Device::~Device() = default;

void* Device::allocate(std::size_t bytes, std::string name, Space space) {
  const std::lock_guard lock(machine_->checker.mutex);
  ++machine_->calls->allocations;
  return machine_->memory.allocate(bytes, std::move(name), space, machine_->here()).memory.data();
}

bool Device::release(const void* block) {
  const std::lock_guard lock(machine_->checker.mutex);
  return machine_->memory.release(block, machine_->here());
}

Space Device::space_of(const void* address) const {
  const std::lock_guard lock(machine_->checker.mutex);
  const Buffer* const buffer = machine_->memory.buffer_near(address);
  return buffer != nullptr ? buffer->space : Space::kPageable;
}

void Device::rename(const void* block, std::string name) {
  const std::lock_guard lock(machine_->checker.mutex);
  if (Buffer* const buffer = machine_->memory.allocation_near(block))
    buffer->name = std::move(name);
}

bool Device::carve(const void* begin, std::size_t bytes, std::string name) {
  const std::lock_guard lock(machine_->checker.mutex);
  machine_->queues.run_ahead();  // Queued kernels must meet the pool as it was at their launch.
  Buffer* const pool = machine_->memory.buffer_near(begin);
  if (pool == nullptr || !machine_->checker.check_bounds(
                             *pool, {begin, bytes, AccessKind::kWrite, machine_->here()})) {
    return false;
  }
  const std::size_t start = pool->offset_of(begin);
  std::erase_if(pool->parts, [&](const auto& entry) {
    return entry.first < start + bytes && start < entry.first + entry.second.bytes;
  });
  pool->parts[start] = {std::move(name), bytes};
  return true;
}

bool Device::release_carved(const void* begin) {
  const std::lock_guard lock(machine_->checker.mutex);
  machine_->queues.run_ahead();
  Buffer* const pool = machine_->memory.buffer_near(begin);
  if (pool == nullptr || !pool->parts.contains(pool->offset_of(begin))) return false;
  pool->parts[pool->offset_of(begin)].freed =
      machine_->checker.ordering.stamp(AccessKind::kFree, machine_->here());
  return true;
}

void Device::wait(const Event& event) {
  if (!event) return;
  const std::lock_guard lock(machine_->checker.mutex);
  ++machine_->calls->waits;
  machine_->queues.run_until(event);
  learn(*machine_, event->clock);
}

bool Device::query(const Event& event) {
  const std::lock_guard lock(machine_->checker.mutex);
  const bool had_work = event && !event->happened && machine_->queues.has_work(event->stream);
  if (!machine_->queues.run_until(event, Patience::kNone) || had_work) return false;
  wait(event);
  return true;
}

void Device::synchronize() {
  const std::lock_guard lock(machine_->checker.mutex);
  wait_for_all(machine_->queues.record_all());
}

void Device::wait_for_all(std::vector<Event> events) {
  const std::lock_guard lock(machine_->checker.mutex);
  ++machine_->calls->waits;
  machine_->queues.shuffle(events);
  Clock clock;
  for (const Event& event : events) {
    machine_->queues.run_until(event);
    advance(clock, event->clock);
  }
  learn(*machine_, clock);
}

std::optional<double> Device::seconds_between(const Event& start, const Event& end) {
  const std::lock_guard lock(machine_->checker.mutex);
  for (const Event& event : {start, end}) {
    if (!event->happened && machine_->queues.has_work(event->stream)) return std::nullopt;
    if (!machine_->queues.run_until(event, Patience::kNone)) return std::nullopt;
    const Time done = event->stream < event->clock.size() ? event->clock[event->stream] : 0;
    if (done != 0 && !machine_->checker.ordering.host_knows(event->stream, done - 1))
      return std::nullopt;
  }
  if (machine_->is_program) return 1e-3 * std::max(1.0, end->operations - start->operations);
  return std::chrono::duration<double>(end->time - start->time).count();
}

std::optional<HazardKind> Device::fatal_hazard() const {
  const std::lock_guard lock(machine_->checker.mutex);
  const Findings& findings = machine_->checker.findings;
  return findings.has_fatal() ? std::optional(findings.fatal_kind()) : std::nullopt;
}

void Device::report(HazardKind kind, const char* action, const std::string& message,
                    Severity severity) {
  const std::lock_guard lock(machine_->checker.mutex);
  const Stamp stamp = machine_->checker.ordering.stamp(AccessKind::kRead, machine_->here());
  machine_->checker.findings.report(
      kind, {Party{action, stamp}}, [&] { return message; }, {}, severity);
}

std::vector<Hazard> Device::hazards() const {
  const std::lock_guard lock(machine_->checker.mutex);
  return machine_->checker.findings.ledger->hazards();
}

DeviceCounts Device::counts() const {
  const std::lock_guard lock(machine_->checker.mutex);
  return {machine_->scheduler.counts(), *machine_->calls};
}

std::vector<Fetch> Device::fetches() const {
  const std::lock_guard lock(machine_->checker.mutex);
  Sites& sites = machine_->checker.findings.sites();
  std::vector<Fetch> fetches;
  fetches.reserve(machine_->fetches.size() + 1);
  for (const auto& [site, hash] : machine_->fetches) fetches.push_back({sites.lines(site), hash});
  fetches.push_back({sites.lines(machine_->last_launch)});
  return fetches;
}

std::string Device::name_of(const void* kernel) { return Sites::function_at(kernel); }

void Device::on_new_hazard(std::function<void()> listener) {
  machine_->checker.findings.on_new = std::move(listener);
}

}  // namespace driftlock::emulator
