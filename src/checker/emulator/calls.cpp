// The entries of calls.hpp and running.hpp, but for on_access and on_traced_step. Each passes a
// GPU thread on to its scheduler.

#include <driftlock/checker/emulator/calls.hpp>
#include "src/checker/emulator/atomics.hpp"
#include "src/checker/emulator/scheduler.hpp"

#include <limits>

namespace driftlock::emulator {
namespace {

Scheduler& scheduler() {
  if (running.scheduler == nullptr)
    throw DeviceFault("device functions on the host, which takes the __CUDA_ARCH__ branches too");
  return *running.scheduler;
}

}  // namespace

bool in_kernel() { return running.scheduler != nullptr; }

// A tail call would free the frame whose address these pass on, so the build forbids them.

unsigned block_barrier(bool predicate) {
  return scheduler().barrier(DRIFTLOCK_THIS_FRAME, predicate);
}

std::uint64_t warp_collective(Collective kind, Lanes lanes, std::uint64_t mask, std::uint64_t value,
                              unsigned source_lane) {
  return scheduler().collective(DRIFTLOCK_THIS_FRAME, {kind, lanes, mask, source_lane}, value);
}

std::uint64_t atomic(const volatile void* address, Atomic what) {
  void* const word = const_cast<void*>(address);
  if (in_kernel()) return scheduler().atomic(DRIFTLOCK_THIS_FRAME, word, what);
  const bool is_load = what.operation == AtomicOperation::kLoad;
  Checker::check_host_access(
      DRIFTLOCK_THIS_FRAME,
      {word, what.bytes, is_load ? AccessKind::kVolatileRead : AccessKind::kSignal});
  return perform(word, what).old;
}

void fence(Scope scope, bool releases) {
  if (in_kernel()) return scheduler().fence(scope, releases);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void give_way() { scheduler().give_way(); }
void print_from_kernel(const char* text) { scheduler().print(text); }
void require_at_most_threads(unsigned threads) { scheduler().require_at_most_threads(threads); }

void enter(RestrictedCall& call) {
  if (in_kernel()) scheduler().enter(DRIFTLOCK_THIS_FRAME, call);
}
void leave(const RestrictedCall& call) {
  if (in_kernel()) scheduler().leave(call);
}

void report_shuffle_width() {
  scheduler().report(DRIFTLOCK_THIS_FRAME, HazardKind::kIncompleteCollective, kShuffleWidthText);
}

std::uint64_t read_clock() { return scheduler().read_clock(); }

void on_undefined_arithmetic(const StackFrame* frame, const char* message) {
  if (in_kernel()) scheduler().report(frame, HazardKind::kUndefinedArithmetic, message);
}

void on_last_step(const StackFrame* frame) {
  if (in_kernel()) return scheduler().end_time_slice(frame);
  running.steps_left = std::numeric_limits<std::int64_t>::max();
}

void on_bad_index(const StackFrame* frame, const char* array_type, std::int64_t index) {
  if (in_kernel()) scheduler().bad_index(frame, array_type, index);
}

void on_misaligned(const StackFrame* frame, const void* address, std::size_t alignment) {
  if (in_kernel()) scheduler().misaligned(frame, address, alignment);
}

void* allocate_in_kernel(const StackFrame* frame, std::size_t bytes) {
  return scheduler().allocate(frame, bytes);
}
void release_in_kernel(const StackFrame* frame, void* block) { scheduler().release(frame, block); }

}  // namespace driftlock::emulator
