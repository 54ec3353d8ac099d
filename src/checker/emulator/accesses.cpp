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

void Scheduler::count_step(const StackFrame* frame) {
  block_->record.paths[thread_->rank].push_back(site_of(frame));
}

void on_counted_step(const StackFrame* frame) { running.scheduler->count_step(frame); }

inline bool Scheduler::accept_plain_read(const StackFrame* frame, const void* address,
                                         std::size_t bytes) {
  const auto* const byte = static_cast<const std::byte*>(address);
  Buffer* buffer = memory_.allocation_near(address);
  if (buffer == nullptr && checked_ && shared_memory_->is_near(byte))
    buffer = shared_memory_->buffer_near(byte);
  if (buffer == nullptr ||
      !checker_.accept_plain_read(*buffer, address, bytes, [&] { return site_of(frame); }))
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
  before_strong_access();
  if (access.kind == kVolatileWrite)
    access.kind = checker_.ordering.kind_of_volatile_write(thread_->flagged_fence);
  check(access);
  after_strong_access(access, 0, Scope::kDevice, is_write(access.kind));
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
  before_strong_access();
  if (checked_) {
    // An exchange reads, and what it learns may be what orders it.
    if (access.kind != kVolatileRead && what.operation != AtomicOperation::kStore) {
      checker_.ordering.acquire(address, what.scope);
    }
    if (reinterpret_cast<std::uintptr_t>(address) % what.bytes != 0)
      misaligned(frame, address, what.bytes);
    check(access);
  }
  const AtomicOutcome outcome = perform(address, what);
  after_strong_access(access, what.operand, what.scope, outcome.changed);
  return outcome.old;
}

/// All threads share one host thread, so whatever happens between two suspensions is atomic.
void Scheduler::before_strong_access() {
  if (thread_->poll.repeats > 0 || random_.below(8) == 0) give_way();
}

void Scheduler::after_strong_access(const Access& access, std::uint64_t operand, Scope scope,
                                    bool changed) {
  if (checked_)
    checker_.ordering.complete_strong_access(access.address, access.kind, scope, changed);
  if (changed) {
    thread_->poll = {};
    idle_accesses_ = 0;
    return progress_.note_change();
  }
  ++idle_accesses_;
  if (progress_.note_poll(thread_->poll, access.address, operand, access.site)) {
    findings_.note_polling(access.site);
  }
}

void Scheduler::fence(Scope scope) {
  if (checked_) checker_.ordering.fence(scope);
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
  try {
    return memory_.allocate(bytes, "the device heap", Space::kGlobal, site).memory.data();
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void Scheduler::release(const StackFrame* frame, void* block) {
  if (block != nullptr) memory_.release(block, site_of(frame));
}

}  // namespace driftlock::emulator
