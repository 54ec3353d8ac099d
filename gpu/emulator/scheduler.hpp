#pragma once

#include <driftlock/gpu/emulator/block.hpp>
#include <driftlock/gpu/emulator/device.hpp>

#include <boost/context/fiber.hpp>

#include <span>

namespace driftlock::emulator {

/// A stack on which GPU threads run, one after another.
struct Fiber {
  boost::context::fiber context;
};

/// Interleaves the resident blocks of a launch, and the threads of each, on the calling thread.
/// Every choice comes from the seed, so a schedule repeats exactly.
class Scheduler {
 public:
  explicit Scheduler(const Schedule& schedule);

  void run(const Launch& launch);

  /// The byte that fills fresh memory.
  [[nodiscard]] int poison() const { return 0xA1 + static_cast<int>(schedule_.seed % 64); }

  // Called by the running thread.
  void barrier();
  std::uint64_t collective(Collective kind, std::uint64_t mask, std::uint64_t value,
                           unsigned source_lane);
  void maybe_preempt();

 private:
  std::uint64_t random_below(std::uint64_t limit);
  void run_blocks();
  void enter(Block& block, bool fresh);
  void run_turn();
  Thread* pick_thread();
  Fiber* idle_fiber();
  void run_threads_on(Fiber& fiber);
  void suspend();

  Schedule schedule_;
  std::uint64_t random_state_;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::vector<Fiber*> idle_;

  const Launch* launch_ = nullptr;
  std::span<std::byte> shared_memory_;
  Block* block_ = nullptr;  // The one whose shared memory is in place.
  Thread* thread_ = nullptr;
  std::uint64_t steps_left_ = 0;  // In this block's turn.
  std::string fault_;
  boost::context::fiber host_;
};

}  // namespace driftlock::emulator
