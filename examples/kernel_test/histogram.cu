// A kernel that has nothing to do with a TPC.

#include "histogram.hpp"

#include <driftlock/gpu/kernel.hpp>

namespace gpu = driftlock::gpu;

namespace {

constexpr unsigned kBins = 256;

__global__ void count_bytes(const std::uint8_t* bytes, std::size_t size, unsigned* counts) {
  __shared__ unsigned own[kBins];  // NOLINT(modernize-avoid-c-arrays)
  for (unsigned bin = threadIdx.x; bin < kBins; bin += blockDim.x) own[bin] = 0;
  __syncthreads();
  for (std::size_t i = gpu::global_thread_index(); i < size; i += gpu::thread_count())
    atomicAdd(&own[bytes[i]], 1U);
  __syncthreads();
  for (unsigned bin = threadIdx.x; bin < kBins; bin += blockDim.x)
    atomicAdd(&counts[bin], own[bin]);
}

}  // namespace

driftlock::HostArray<unsigned> histogram(gpu::Stream& stream,
                                         const std::vector<std::uint8_t>& bytes) {
  const gpu::DeviceArray<std::uint8_t> input(stream, bytes, "bytes");
  auto counts = gpu::zeroed<unsigned>(stream, kBins, "counts");
  gpu::launch(count_bytes, gpu::Shape{3, stream.block_size()}, stream, input.data(), input.size(),
              counts.data());
  return counts.download();
}
