#pragma once

// What a device's work comes to, in figures that have no noise. docs/bench.md has the model.

#include <driftlock/base/hazard.hpp>

namespace driftlock {

/// Global memory moves in aligned pieces of this size.
inline constexpr std::uint64_t kTransactionBytes = 32;

/// Of global memory.
struct Traffic {
  std::uint64_t bytes_moved = 0;  ///< In whole transactions.
  std::uint64_t bytes_used = 0;   ///< Those of them that a lane asked for.

  [[nodiscard]] std::uint64_t bytes_wasted() const { return bytes_moved - bytes_used; }
  Traffic& operator+=(const Traffic& other) {
    bytes_moved += other.bytes_moved;
    bytes_used += other.bytes_used;
    return *this;
  }
};

struct LineTraffic {
  SourceLine line;
  Traffic traffic;
};

/// Summed over a kernel's launches. A request is one warp's execution of a load, store or atomic.
struct KernelCounts {
  std::string name;
  std::uint64_t launches = 0;
  Traffic traffic;
  std::uint64_t requests = 0;  ///< To global and to shared memory.
  /// Summed over the basic blocks that its warps run: the lanes that take part, and the others.
  std::uint64_t active_lanes = 0, idle_lanes = 0;
  /// Summed over its threads. The emulator counts basic blocks, loads and stores in their place.
  std::uint64_t instructions = 0;
  /// Turns that shared memory needed beyond the fewest for as many words.
  std::uint64_t bank_conflicts = 0;
  std::uint64_t atomics = 0;   ///< Counted for each thread.
  std::uint64_t barriers = 0;  ///< Counted for each block.
  /// The most wasteful first.
  std::vector<LineTraffic> lines;
};

/// Summed over a kernel's launches. Unlike the other figures, it has noise.
struct KernelTime {
  std::string name;
  std::uint64_t launches = 0;
  double seconds = 0;
};

/// What the host has asked of the device, beside launches.
struct CallCounts {
  std::uint64_t uploads = 0, uploaded_bytes = 0, downloads = 0, downloaded_bytes = 0;
  std::uint64_t waits = 0, allocations = 0;
  /// Of fills, of copies within the device, and of the emulator's stand-ins for scan and sort.
  std::uint64_t bulk_bytes = 0;
};

struct DeviceCounts {
  /// By name. Only a checked module fills this and `calls`, with `processing.countKernels`.
  std::vector<KernelCounts> kernels;
  CallCounts calls;
  std::uint64_t peak_bytes = 0;
  std::uint64_t uploaded_bytes = 0, downloaded_bytes = 0;
  /// By name, with `processing.timeKernels`.
  std::vector<KernelTime> times;
};

}  // namespace driftlock
