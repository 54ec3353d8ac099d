// What the scheduler does when the running thread touches memory.

#include "src/checker/emulator/atomics.hpp"
#include "src/checker/emulator/scheduler.hpp"
#include "src/checker/races/thread_hazards.hpp"

#include <fmt/core.h>

namespace driftlock::emulator {
namespace {

using enum AccessKind;

constexpr std::int64_t kStepsPerAccess = 4;

}  // namespace

/// Null if there is nothing more to check.
inline Buffer* Scheduler::locate(const Access& access) {
  const auto* const address = static_cast<const std::byte*>(access.address);
  if (Buffer* const buffer = memory_.allocation_near(address)) return buffer;
  if (shared_memory_->is_near(address)) return shared_memory_->buffer_near(address);
  if (Buffer* const buffer = memory_.registered_at(address)) return buffer;
  if (image_->is_constant(address) && !is_write(access.kind)) return nullptr;
  if (lies_in(address, thread_->fiber->stack())) return nullptr;
  if (image_->contains(address) && !image_->is_constant(address)) {
    if (Buffer* const buffer = memory_.variable_near(*image_, address, true)) return buffer;
  }
  const Party party = party_of(checker_.ordering.stamp(access.kind, access.site));
  if (Arena::instance().contains(address)) {
    report_far_access(findings_, party);
    return nullptr;
  }
  // The access must not go ahead: it could crash, or damage the emulator.
  report_stray_access(findings_, party, reinterpret_cast<std::uintptr_t>(address));
  halt();
}

inline void Scheduler::check(const Access& access) {
  running.steps_left -= kStepsPerAccess;
  Buffer* const buffer = locate(access);
  if (buffer == nullptr) return;
  const std::int64_t offset = buffer->offset_of(access.address);
  thread_->last_access = access.site;
  if (thread_->restricted != nullptr && access.kind == kRead) check_restricted(*buffer, access);
  checker_.check_kernel_access(*buffer, access);
  // Beside a variable lie others, and not only a gap.
  if (is_write(access.kind) && buffer->space != Space::kGlobal && !is_host_visible(buffer->space) &&
      !buffer->holds(offset, access.bytes) &&
      (buffer->space == Space::kVariable || access.bytes > SharedMemory::kGap / 4)) {
    findings_.report_fatal(HazardKind::kOutOfBounds,
                           {party_of(checker_.ordering.stamp(access.kind, access.site))},
                           "a write goes past the end of its buffer");
    halt();
  }
}

void Scheduler::count(const StackFrame* frame, const void* address, std::size_t bytes,
                      bool is_aligned) {
  const bool is_shared = shared_memory_->is_near(static_cast<const std::byte*>(address));
  const bool is_global = memory_.allocation_near(address) != nullptr ||
                         (image_->contains(address) && !image_->is_constant(address));
  if ((!is_shared && !is_global) || is_builtin_variable(address)) return;
  const Site site = site_of(frame);
  block_->record.paths[thread_->rank].push_back(site);
  block_->record.accesses[thread_->rank].push_back({reinterpret_cast<std::uintptr_t>(address),
                                                    is_shared, is_aligned,
                                                    static_cast<std::uint32_t>(bytes), site});
}

void Scheduler::trace_step(const StackFrame* frame) {
  const Site site = site_of(frame);
  if (running.is_counted) return block_->record.paths[thread_->rank].push_back(site);
  if (findings_.sites().comes_before(thread_->loop_end, site)) thread_->loop_end = site;
}

void on_traced_step(const StackFrame* frame) { running.scheduler->trace_step(frame); }

inline bool Scheduler::accept_plain_read(const StackFrame* frame, const void* address,
                                         std::size_t bytes) {
  const auto* const byte = static_cast<const std::byte*>(address);
  Buffer* buffer = memory_.allocation_near(address);
  if (buffer == nullptr && checked_ && shared_memory_->is_near(byte))
    buffer = shared_memory_->buffer_near(byte);
  if (buffer == nullptr || thread_->restricted != nullptr ||
      !checker_.accept_plain_read(*buffer, address, bytes,
                                  [&] { return thread_->last_access = site_of(frame); }))
    return false;
  running.steps_left -= kStepsPerAccess;
  progress_.note_work();
  return true;
}

void Scheduler::access(const StackFrame* frame, Access& access) {
  const std::span arguments(static_cast<const std::byte*>(launch_->closure.arguments),
                            launch_->closure.bytes);
  if (!checked_ || lies_in(access.address, arguments) || is_builtin_variable(access.address))
    return;
  access.site = site_of(frame);
  if (access.kind == kRead || access.kind == kWrite) {
    progress_.note_work();
    return check(access);
  }
  thread_->site = access.site;
  if (schedule_.is_amd && is_write(access.kind)) check_lock_within_warp(access);
  before_strong_access();
  if (access.kind == kVolatileWrite)
    access.kind = checker_.ordering.kind_of_volatile_write(thread_->flagged_fence);
  check(access);
  after_strong_access(access, 0, {}, is_write(access.kind));
}

void on_access(const StackFrame* frame, const void* address, std::size_t bytes, AccessKind kind,
               bool is_aligned) {
  Scheduler* const scheduler = running.scheduler;
  if (scheduler != nullptr && running.is_counted)
    scheduler->count(frame, address, bytes, is_aligned);
  if (scheduler != nullptr && kind == kRead && is_aligned &&
      scheduler->accept_plain_read(frame, address, bytes))
    return;
  if (bytes == 0) return;
  // Eight bytes or more may be a struct with padding.
  Access access{address, bytes, kind, kNoSite, is_aligned && bytes < 8};
  if (scheduler != nullptr) return scheduler->access(frame, access);
  Checker::check_host_access(frame, access);
}

std::uint64_t Scheduler::atomic(const StackFrame* frame, void* address, const Atomic& what) {
  const Access access{address,
                      what.bytes,
                      kind_of(what),
                      checked_ ? site_of(frame) : kNoSite,
                      true,
                      what.operation == AtomicOperation::kCompareExchange,
                      is_write(kind_of(what)) && what.operation <= AtomicOperation::kExchange};
  thread_->site = access.site;
  if (tally_) {
    count(frame, address, what.bytes, true);
    tally_->note_atomic();
  }
  const Order order{what.scope, what.acquires, what.releases};
  if (schedule_.is_amd && is_write(access.kind)) check_lock_within_warp(access);
  before_strong_access();
  if (checked_) {
    // An exchange reads, and what it learns may be what orders it.
    if (access.kind != kVolatileRead && what.operation != AtomicOperation::kStore) {
      checker_.ordering.listen(address, order);
    }
    if (reinterpret_cast<std::uintptr_t>(address) % what.bytes != 0)
      misaligned(frame, address, what.bytes);
    check(access);
  }
  const AtomicOutcome outcome = perform(address, what);
  after_strong_access(access, what.operand, order, outcome.changed);
  if (outcome.changed && (access.compares || what.operation == AtomicOperation::kExchange))
    thread_->taken = {address, what.operand, access.site};
  return outcome.old;
}

/// All threads share one host thread, so whatever happens between two suspensions is atomic.
void Scheduler::before_strong_access() {
  if (thread_->poll.repeats > 0 || random_.below(8) == 0) give_way();
}

void Scheduler::after_strong_access(const Access& access, std::uint64_t operand, Order order,
                                    bool changed) {
  if (checked_)
    checker_.ordering.complete_strong_access(access.address, access.kind, order, changed);
  if (changed) {
    thread_->poll = {};
    idle_accesses_ = 0;
    return progress_.note_change();
  }
  ++idle_accesses_;
  if (progress_.note_poll(thread_->poll, access.address, operand, access.site)) {
    findings_.note_polling(access.site);
    running.is_traced |= schedule_.is_amd;
  } else {
    thread_->loop_end = access.site;
  }
}

/// Where lanes run in lockstep, one that has left a loop waits at its end for the others. So it
/// cannot give back a lock for which they are spinning in that loop.
void Scheduler::check_lock_within_warp(const Access& write) {
  const Poll taken = thread_->taken;
  if (taken.address != write.address || taken.site == write.site) return;
  thread_->taken = {};
  const std::span<const Thread> lanes = block_->warp_around(*thread_);
  const auto repeats_of = [&](const Thread& lane) {
    return lane.poll.address == taken.address && lane.poll.site == taken.site ? lane.poll.repeats
                                                                              : 0;
  };
  const auto rival = std::ranges::find_if(lanes, [&](const Thread& lane) {
    return &lane != thread_ && lane.state == ThreadState::kReady && repeats_of(lane) > 0;
  });
  // Only fresh polls show that it is still in the loop, and where that ends.
  constexpr int kTurnsToWait = 32;
  const std::uint64_t repeats = rival != lanes.end() ? repeats_of(*rival) : 0;
  for (int turn = 0; repeats > 0 && turn < kTurnsToWait && repeats_of(*rival) >= repeats; ++turn) {
    give_way();
    if (repeats_of(*rival) < repeats + 2) continue;
    if (!findings_.sites().comes_before(rival->loop_end, write.site)) return;
    findings_.report_fatal(
        HazardKind::kDeadlock,
        {Party{"poll", checker_.ordering.stamp_of(block_->id_of(*rival), taken.site)},
         party_at("unlock", write.site)},
        "lanes spin for a lock that a lane of their own wavefront holds; on AMD's GPUs that lane "
        "waits for them at the end of the loop");
    halt();
  }
}

void Scheduler::fence(Scope scope, bool releases) {
  if (!checked_) return;
  checker_.ordering.acquire_heard(scope);
  if (releases) checker_.ordering.fence(scope);
}

void Scheduler::report(const StackFrame* frame, HazardKind kind, const char* message) {
  if (checked_)
    findings_.report(kind, {party_at("operation", site_of(frame))}, [&] { return message; });
}

void Scheduler::enter(const StackFrame* frame, RestrictedCall& call) {
  call.outer = std::exchange(thread_->restricted, &call);
  call.start_time = checker_.ordering.now();
  call.site = site_of(frame);
}

/// A read is taken to go through the nearest parameter that points below it in the same buffer.
void Scheduler::check_restricted(Buffer& buffer, const Access& read) {
  if (!checker_.is_usable(buffer) || !lies_in(read.address, buffer.memory)) return;
  const std::optional<Stamp> write = checker_.write_by_launch(buffer, read.address, false);
  for (const RestrictedCall* call = thread_->restricted; write && call != nullptr;
       call = call->outer) {
    const PointerParameter* used = nullptr;
    for (const PointerParameter& each : std::span(call->pointers, call->count)) {
      if (each.address < buffer.memory.data() || each.address > read.address) continue;
      if (used == nullptr || each.address > used->address ||
          (each.address == used->address && each.restricted_name == nullptr))
        used = &each;
    }
    if (used == nullptr || used->restricted_name == nullptr || write->time < call->start_time)
      continue;
    const auto message = [&] {
      return fmt::format(
          "'{}' is declared __restrict__, but another thread writes what is read through it; the "
          "compiler may move such accesses across barriers",
          used->restricted_name);
    };
    findings_.report(HazardKind::kStaleRead,
                     {party_at("read", read.site), party_at("call", call->site)}, message,
                     {&buffer, buffer.offset_of(read.address)});
  }
}

void Scheduler::bad_index(const StackFrame* frame, const char* array_type, std::int64_t index) {
  findings_.report(HazardKind::kOutOfBounds, {party_at("access", site_of(frame))}, [&] {
    return fmt::format("the index {} lies outside an array of type {}", index, array_type);
  });
}

void Scheduler::misaligned(const StackFrame* frame, const void* address, std::size_t alignment) {
  const auto* const byte = static_cast<const std::byte*>(address);
  const Buffer* const buffer = shared_memory_->is_near(byte) ? shared_memory_->buffer_near(byte)
                                                             : memory_.allocation_near(address);
  findings_.report(HazardKind::kInvalidAccess, {party_at("access", site_of(frame))},
                   [&] { return misalignment_text(alignment); },
                   {buffer, buffer != nullptr ? buffer->offset_of(address) : 0});
}

void* Scheduler::allocate(const StackFrame* frame, std::size_t bytes) {
  const Site site = site_of(frame);
  const OutsideKernel outside;
  const Buffer* const buffer = memory_.allocate_on_heap(bytes, site);
  return buffer != nullptr ? buffer->memory.data() : nullptr;
}

void Scheduler::release(const StackFrame* frame, void* block) {
  if (block != nullptr) memory_.release(block, site_of(frame));
}

}  // namespace driftlock::emulator
