#pragma once

#include <driftlock/gpu/runtime/launch.hpp>

namespace driftlock::gpu {

/// The sum over this lane and the lower ones. The whole warp must call it.
__device__ inline std::uint32_t warp_inclusive_sum(std::uint32_t value) {
  const unsigned lane = lane_index();
  for (unsigned distance = 1; distance < warp_size(); distance *= 2) {
    const std::uint32_t lower = shuffle_up(value, distance);
    if (lane >= distance) value += lower;
  }
  return value;
}

struct BlockScanScratch {
  std::array<std::uint32_t, kMaxBlockSize / kMinWarpSize> warp_total;
};

/// The sum over this thread and the lower ones. The whole block must call it, and pass a barrier
/// before it uses `scratch`, which is shared memory, again.
__device__ inline std::uint32_t block_inclusive_sum(std::uint32_t value,
                                                    BlockScanScratch& scratch) {
  const unsigned warp = threadIdx.x / warp_size();
  std::uint32_t sum = warp_inclusive_sum(value);
  if (lane_index() == warp_size() - 1) scratch.warp_total[warp] = sum;
  __syncthreads();
  for (unsigned lower = 0; lower < warp; ++lower) sum += scratch.warp_total[lower];
  return sum;
}

}  // namespace driftlock::gpu
