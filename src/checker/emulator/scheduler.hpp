#pragma once

#include "src/checker/emulator/block.hpp"
#include "src/checker/emulator/block_queue.hpp"
#include "src/checker/emulator/fibers.hpp"
#include "src/checker/emulator/memory.hpp"
#include "src/checker/emulator/printout.hpp"

namespace driftlock::emulator {

/// Interleaves the resident blocks of a launch, and the threads of each, on the calling thread.
/// Every choice comes from the seed, so a schedule repeats exactly.
class Scheduler {
 public:
  Scheduler(const Schedule& schedule, Checks checks, Checker& checker, Memory& memory);

  /// Returns what the kernel printed. A fatal hazard ends it early. `site` is where it was
  /// launched.
  std::string run(const Launch& launch, Site site);

  [[nodiscard]] std::vector<KernelCounts> counts() const;

  // Called by the running thread, with the frame of its call into the emulator.
  unsigned barrier(const StackFrame* frame, bool predicate);
  std::uint64_t collective(const StackFrame* frame, const WarpCall& call, std::uint64_t value);
  void give_way();
  void end_time_slice(const StackFrame* frame);
  void print(const char* text);
  std::uint64_t read_clock() { return thread_->clock += kCyclesPerReading; }
  void require_at_most_threads(unsigned threads);
  // These are in accesses.cpp.
  void trace_step(const StackFrame* frame);
  void count(const StackFrame* frame, const void* address, std::size_t bytes, bool is_aligned);
  bool accept_plain_read(const StackFrame* frame, const void* address, std::size_t bytes);
  void access(const StackFrame* frame, Access& access);
  std::uint64_t atomic(const StackFrame* frame, void* address, const Atomic& what);
  void fence(Scope scope, bool releases);
  void report(const StackFrame* frame, HazardKind kind, const char* message);
  void enter(const StackFrame* frame, RestrictedCall& call);
  void leave(const RestrictedCall& call) { thread_->restricted = call.outer; }
  void bad_index(const StackFrame* frame, const char* array_type, std::int64_t index);
  void misaligned(const StackFrame* frame, const void* address, std::size_t alignment);
  void* allocate(const StackFrame* frame, std::size_t bytes);
  void release(const StackFrame* frame, void* block);

 private:
  void run_blocks();
  bool run_turn();
  Thread* pick_thread();
  void run_threads_on(Fiber& fiber);
  void suspend();
  /// After a fatal hazard, the running thread never goes on.
  [[noreturn]] void halt();
  void refuse_launch(const std::string& reason);
  void check_progress();

  Site site_of(const StackFrame* frame) {
    return findings_.sites().of_frame(frame, thread_->fiber->base_frame);
  }
  [[nodiscard]] Party party_at(const char* action, Site site) const {
    return {action, checker_.ordering.stamp(AccessKind::kRead, site)};
  }
  Buffer* locate(const Access& access);
  void check(const Access& access);
  void before_strong_access();
  void after_strong_access(const Access& access, std::uint64_t operand, Order order, bool changed);
  void check_restricted(Buffer& buffer, const Access& read);
  void check_lock_within_warp(const Access& write);

  Schedule schedule_;
  bool checked_, is_program_;
  Checker& checker_;
  Findings& findings_;
  Memory& memory_;
  Random random_;
  FiberPool fibers_;
  std::optional<Tally> tally_;

  // Of the current launch.
  const Launch* launch_ = nullptr;
  Site launch_site_ = kNoSite;
  const Image* image_ = nullptr;
  SharedMemory* shared_memory_ = nullptr;
  Progress progress_;
  Printout printout_;

  Block* block_ = nullptr;  // The one whose turn it is.
  Thread* thread_ = nullptr;
  std::uint64_t picks_left_ = 0;     // In this turn.
  std::uint64_t idle_accesses_ = 0;  // Strong ones in this turn that changed nothing.
};

/// Whether `address` is that of `threadIdx` or one of its kin.
bool is_builtin_variable(const void* address);

}  // namespace driftlock::emulator
