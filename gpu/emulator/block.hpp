#pragma once

#include <driftlock/gpu/emulator/builtins.hpp>

#include <string>
#include <vector>

namespace driftlock::emulator {

inline constexpr unsigned kMaxThreadsPerBlock = 1024;

constexpr std::uint64_t volume(dim3 size) { return std::uint64_t{size.x} * size.y * size.z; }

struct Fiber;

struct Thread {
  uint3 index;
  unsigned rank;           ///< Its linear position in the block.
  Fiber* fiber = nullptr;  ///< None before it starts and after it ends.

  // The warp collective that it waits in. `value` becomes the result.
  Collective kind = Collective::kSync;
  std::uint64_t mask = 0;
  std::uint64_t value = 0;
  unsigned source_lane = 0;
};

/// Which threads of a resident block can run, and what the others wait for. As on current GPUs,
/// nobody waits for a thread that has exited.
class Block {
 public:
  Block(dim3 size, unsigned warp_size);

  /// Makes all threads ready to start.
  void start(uint3 index);

  void arrive_at_barrier(Thread& thread);
  void arrive_at_collective(Thread& thread);
  void exit(const Thread& thread);

  [[nodiscard]] uint3 index() const { return index_; }
  [[nodiscard]] bool finished() const { return live_ == 0; }
  [[nodiscard]] std::string describe_waits() const;

  /// The threads that can run, in no order.
  std::vector<Thread*> ready;
  /// Its shared memory, while another block's is in place.
  std::vector<std::byte> saved_shared_memory;

 private:
  struct Warp {
    std::uint64_t live, waiting;  // One bit per lane.
  };

  void release_barrier_if_complete();
  void release_collective_if_complete(const Thread& member);

  uint3 index_{};
  unsigned warp_shift_;
  std::vector<Thread> threads_;
  std::vector<Warp> warps_;
  std::vector<Thread*> at_barrier_;
  std::size_t live_ = 0;
};

}  // namespace driftlock::emulator
