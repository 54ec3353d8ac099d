#include "src/checker/emulator/machine.hpp"

#include "src/checker/races/thread_hazards.hpp"

#include <fmt/core.h>

#include <cstring>

namespace driftlock::emulator {
namespace {

using enum AccessKind;

std::string text_of(Extent size) { return fmt::format("{} x {} x {}", size.x, size.y, size.z); }

/// Whether the range is within its buffer. A null buffer is the host's own memory.
bool fits(Machine& machine, const Buffer* buffer, const Access& access) {
  return buffer == nullptr || machine.checker.check_bounds(*buffer, access);
}

bool is_on_device(const Buffer* buffer) {
  return buffer != nullptr &&
         (buffer->space == Space::kGlobal || buffer->space == Space::kVariable);
}

void count_copy(CallCounts& calls, const Buffer* target, const Buffer* source, std::size_t bytes) {
  if (is_on_device(target) == is_on_device(source)) {
    calls.bulk_bytes += bytes;
  } else if (is_on_device(target)) {
    ++calls.uploads;
    calls.uploaded_bytes += bytes;
  } else {
    ++calls.downloads;
    calls.downloaded_bytes += bytes;
  }
}

std::size_t hash_of(const Access& read) {
  return std::hash<std::string_view>()({static_cast<const char*>(read.address), read.bytes});
}

/// An executable's own writes are not seen. But if a copy's source has changed since the time
/// `queued`, and the device has not changed it, then the host has.
void check_source_is_unchanged(Machine& machine, Buffer& source, const Access& read, Time queued,
                               std::size_t hash) {
  if (machine.has_callbacks || hash_of(read) == hash) return;
  bool is_devices_work = false;
  source.shadow.for_each_cell(
      source.offset_of(read.address), read.bytes, kRead,
      [&](const ShadowCell& cell, const StampPair* atomics, std::size_t, std::size_t) {
        is_devices_work |= cell.write.time >= queued || atomics != nullptr;
      });
  if (is_devices_work) return;
  machine.checker.findings.report(
      HazardKind::kRace, {party_of(machine.checker.ordering.stamp(kRead, read.site))},
      [] { return "the host changes the source of a copy without waiting for that copy"; },
      {&source, source.offset_of(read.address)});
}

void note_fetch(Machine& machine, const Access& read) {
  auto entry =
      std::ranges::find(machine.fetches, read.site, &std::pair<Site, std::uint64_t>::first);
  if (entry == machine.fetches.end()) entry = machine.fetches.emplace(entry, read.site, 0);
  entry->second = 31 * entry->second + hash_of(read);
}

}  // namespace

Stream::Stream(Device& device, unsigned gpu)
    : device_(device), machine_(device.machine()), gpu_(gpu) {
  const std::lock_guard lock(machine_.checker.mutex);
  id_ = machine_.queues.open();
}

Stream::~Stream() {
  const std::lock_guard lock(machine_.checker.mutex);
  machine_.queues.close(id_);
}

std::string Stream::refusal_of(const LaunchSizes& sizes) const {
  const Extent block = sizes.block;
  const unsigned most_in_z = machine_.is_amd ? kMaxThreadsPerBlock : 64;
  if (volume(block) == 0 || block.x > kMaxThreadsPerBlock || block.y > kMaxThreadsPerBlock ||
      block.z > most_in_z || volume(block) > kMaxThreadsPerBlock) {
    return fmt::format("a block of {} threads; it must have 1 to {}, and at most {} in z",
                       text_of(block), kMaxThreadsPerBlock, most_in_z);
  }
  if (volume(block) > sizes.most_threads)
    return launch_bounds_text(volume(block), sizes.most_threads);
  if (const unsigned most = most_threads_with(sizes.registers); volume(block) > most) {
    return fmt::format(
        "the kernel takes {} registers a thread, so a block may have {} threads and not {}; "
        "__launch_bounds__({}) makes the compiler use fewer",
        sizes.registers, most, volume(block), volume(block));
  }
  const Extent grid = sizes.grid;
  if (volume(grid) == 0 || grid.x > 0x7FFFFFFF || grid.y > 0xFFFF || grid.z > 0xFFFF ||
      volume(grid) >= kMaxBlocks) {
    return fmt::format(
        "a grid of {} blocks; it must have at least one, and at most 65535 in y and z",
        text_of(grid));
  }
  if (sizes.shared_bytes > sizes.most_shared_bytes) {
    return fmt::format("a block asks for {} bytes of shared memory, and may have {}",
                       sizes.shared_bytes, sizes.most_shared_bytes);
  }
  return {};
}

bool Stream::launch(const LaunchSizes& sizes, std::function<std::string()> run) {
  const std::lock_guard lock(machine_.checker.mutex);
  if (const std::string refusal = refusal_of(sizes); !refusal.empty()) {
    device_.report(HazardKind::kInvalidLaunch, "launch", refusal);
    return false;
  }
  const std::uint64_t number = ++machine_.launches;
  if (machine_.unfinished_launches++ == 0) machine_.on_busy(true);
  const auto work = [&machine = machine_, id = id_, run = std::move(run), number,
                     reach = Gpus{1} << gpu_ | machine_.peers[gpu_],
                     overtaken = machine_.uploads.take_overtaken()] {
    const Time start = machine.checker.ordering.now();
    machine.checker.gpus_in_reach = reach;
    std::string text = run();
    if (--machine.unfinished_launches == 0) machine.on_busy(false);
    for (const Uploads::Upload& upload : overtaken)
      Uploads::check(upload, start, machine.memory, machine.checker);
    if (!text.empty())
      machine.output[number] = {id, machine.checker.ordering.now(), std::move(text)};
  };
  machine_.queues.push(id_, {"a launch", work, number, sizes.grid, sizes.block});
  machine_.queues.run_unasked();
  return true;
}

bool Stream::launch(const Launch& launch) {
  const std::lock_guard lock(machine_.checker.mutex);
  const std::shared_ptr<const void> arguments(launch.closure.arguments, launch.closure.destroy);
  machine_.last_launch = machine_.here();
  return this->launch(
      {launch.grid, launch.block, launch.dynamic_shared.size(), launch.most_shared_bytes},
      [&machine = machine_, site = machine_.last_launch, launch, arguments] {
        return machine.scheduler.run(launch, site);
      });
}

bool Stream::copy(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return true;
  const std::lock_guard lock(machine_.checker.mutex);
  const Site site = machine_.here();
  const Access write{to, bytes, kWrite, site};
  Access read{from, bytes, kRead, site};
  const Buffer* const target = machine_.memory.buffer_near(to);
  const Buffer* const source = machine_.memory.buffer_near(from);
  if (!fits(machine_, target, write) || !fits(machine_, source, read)) return false;
  if (target != nullptr && target == source && to != from &&
      static_cast<std::size_t>(std::abs(target->offset_of(to) - target->offset_of(from))) < bytes)
    device_.report(HazardKind::kInvalidCall, "copy", "a copy's source and destination overlap");
  count_copy(*machine_.calls, target, source, bytes);
  if (machine_.is_program && is_on_device(target) && !is_on_device(source))
    machine_.uploads.note(write, machine_.checker.findings.sites());

  std::shared_ptr<std::vector<std::byte>> staged;
  if (source == nullptr) {
    const auto* const first = static_cast<const std::byte*>(from);
    staged = std::make_shared<std::vector<std::byte>>(first, first + bytes);
    read.address = staged->data();
  }
  std::optional<std::size_t> hash;
  if (machine_.is_executable && source != nullptr && !is_on_device(source)) hash = hash_of(read);
  auto work = [&machine = machine_, to, write, read, staged, hash,
               queued = machine_.checker.ordering.now()] {
    // Either buffer may have been freed since.
    Buffer* const written = machine.memory.buffer_near(to);
    Buffer* const copied = machine.memory.buffer_near(read.address);
    if (!fits(machine, written, write) || !fits(machine, copied, read)) return;
    if (hash && copied != nullptr) check_source_is_unchanged(machine, *copied, read, queued, *hash);
    if (machine.checked) machine.checker.check_copy(written, write, copied, read);
    if (machine.checked && written == nullptr) {
      machine.checker.watch({static_cast<std::byte*>(to), write.bytes}, write.site);
    }
    if (machine.is_program && is_on_device(copied) && !is_on_device(written))
      note_fetch(machine, read);
    std::memmove(to, read.address, write.bytes);
  };
  machine_.queues.push(id_, {.what = "a copy", .work = std::move(work), .is_transfer = true});
  // The host's own memory may be gone by the time that anything waits.
  if (target == nullptr) machine_.queues.run_until(record());
  machine_.queues.run_unasked();
  return true;
}

bool Stream::fill(void* to, int byte, std::size_t bytes) {
  if (bytes == 0) return true;
  const std::lock_guard lock(machine_.checker.mutex);
  const Access write{to, bytes, kWrite, machine_.here()};
  const Buffer* const target = machine_.memory.buffer_near(to);
  if (target == nullptr)
    device_.report(HazardKind::kInvalidCall, "fill", "what is filled is not device memory");
  if (target == nullptr || !fits(machine_, target, write)) return false;
  machine_.calls->bulk_bytes += bytes;
  auto work = [&machine = machine_, to, byte, write] {
    Buffer* const written = machine.memory.buffer_near(to);
    if (written == nullptr || !fits(machine, written, write)) return;
    if (machine.checked) machine.checker.check_history(*written, write);
    std::memset(to, byte, write.bytes);
  };
  machine_.queues.push(id_, {.what = "a fill", .work = std::move(work), .is_transfer = true});
  machine_.queues.run_unasked();
  return true;
}

void Stream::provide(const void* block) {
  const std::lock_guard lock(machine_.checker.mutex);
  Buffer* const buffer = machine_.memory.allocation_near(block);
  if (!machine_.checked || buffer == nullptr) return;
  buffer->is_awaited = true;
  machine_.queues.push(id_, {"an allocation", [&machine = machine_, block] {
                               Buffer* const provided = machine.memory.allocation_near(block);
                               if (provided == nullptr) return;
                               provided->is_awaited = false;
                               provided->provided = machine.checker.ordering.stamp(kWrite, kNoSite);
                             }});
}

void Stream::release(const void* block) {
  const std::lock_guard lock(machine_.checker.mutex);
  machine_.queues.push(id_, {"a release", [&machine = machine_, block, site = machine_.here()] {
                               machine.memory.release(block, site);
                             }});
}

void Stream::call(const std::vector<std::span<std::byte>>& ranges, std::function<void()> work) {
  const std::lock_guard lock(machine_.checker.mutex);
  for (const std::span<std::byte> range : ranges) machine_.calls->bulk_bytes += range.size();
  machine_.queues.push(id_, {"host code", [&machine = machine_, ranges, work = std::move(work),
                                           site = machine_.here()] {
                               for (const std::span<std::byte> range : ranges) {
                                 Buffer* const buffer = machine.memory.buffer_near(range.data());
                                 if (!machine.checked || buffer == nullptr) continue;
                                 for (const AccessKind kind : {kRead, kWrite}) {
                                   machine.checker.check_kernel_access(
                                       *buffer, {range.data(), range.size(), kind, site, true});
                                 }
                               }
                               work();
                             }});
  machine_.queues.run_unasked();
}

void Stream::call(std::function<void()> work) {
  const std::lock_guard lock(machine_.checker.mutex);
  machine_.has_callbacks = true;
  machine_.queues.push(id_, {.what = "host code",
                             .callback = std::make_shared<Callback>(Callback{std::move(work)})});
  machine_.queues.start_callbacks();
}

Event Stream::record() {
  const std::lock_guard lock(machine_.checker.mutex);
  Event event = std::make_shared<EventState>(EventState{id_});
  machine_.queues.push(id_, {.recorded = event});
  return event;
}

bool Stream::is_known_to_be_done() const {
  const std::lock_guard lock(machine_.checker.mutex);
  return machine_.queues.is_known_to_be_done(id_);
}

void Stream::wait(const Event& event) {
  const std::lock_guard lock(machine_.checker.mutex);
  if (event) machine_.queues.push(id_, {.awaited = event});
}

}  // namespace driftlock::emulator
