#pragma once

#include "src/checker/counters/tally.hpp"
#include "src/checker/emulator/shared_memory.hpp"
#include "src/checker/emulator/thread.hpp"
#include "src/checker/races/findings.hpp"

namespace driftlock::emulator {

/// What the blocks of a launch have in common.
struct BlockRules {
  Extent size;
  unsigned warp_size;
  bool checked;
  /// Whether a mask may name lanes that have exited, as long as no shuffle reads them.
  bool may_name_exited_lanes;
  /// Stands in for what a GPU leaves undefined.
  std::uint64_t poison;
  Ordering& ordering;
  Findings& findings;
};

/// Which threads of a resident block can run, and what the others wait for. As on current GPUs,
/// nobody waits for a thread that has exited; a checked run reports that it was missed.
class Block {
 public:
  explicit Block(const BlockRules& rules);

  /// Makes all threads ready to start.
  void start(std::uint64_t rank, Extent index);

  void arrive_at_barrier(Thread& thread);
  void arrive_at_collective(Thread& thread);
  void exit(Thread& thread);
  /// Lets lanes go that wait for "whoever is active", in each warp where no more can join them.
  void release_active_lanes();
  /// For when no thread is ready, and some have not exited.
  void report_deadlock() const;

  [[nodiscard]] std::span<const Thread> warp_around(const Thread& thread) const {
    const std::span rest = std::span(threads_).subspan(warp_of(thread) << warp_shift_);
    return rest.first(std::min<std::size_t>(rest.size(), rules_.warp_size));
  }
  [[nodiscard]] Extent index() const { return index_; }
  [[nodiscard]] bool finished() const { return live_ == 0; }
  [[nodiscard]] std::uint64_t barriers_passed() const { return barriers_passed_; }
  [[nodiscard]] ThreadId id_of(const Thread& thread) const { return first_id_ + thread.rank; }
  [[nodiscard]] Party party(const char* action, const Thread& thread) const;

  /// The threads that can run, in no order.
  std::vector<Thread*> ready;
  BlockKnowledge knowledge;
  SharedCopies shared;
  BlockRecord record;  ///< Only in a counted run.

 private:
  struct Warp {
    std::uint64_t all, live, waiting;  // One bit per lane.
  };

  [[nodiscard]] unsigned warp_of(const Thread& thread) const { return thread.rank >> warp_shift_; }
  [[nodiscard]] Thread* lanes_of(unsigned warp) { return &threads_[warp << warp_shift_]; }
  void release_barrier_if_complete();
  void check_barrier() const;
  void release_collective_if_complete(const Thread& member);
  void check_exited_lanes(const Thread& member, std::uint64_t exited) const;
  void release_collective(unsigned warp, std::uint64_t members);

  const BlockRules& rules_;
  Extent index_;
  ThreadId first_id_ = 0;
  unsigned warp_shift_;
  std::vector<Thread> threads_;
  std::vector<Warp> warps_;
  std::vector<Thread*> at_barrier_;
  std::size_t live_ = 0;
  std::size_t waiting_for_active_ = 0;
  std::uint64_t barriers_passed_ = 0;
};

}  // namespace driftlock::emulator
