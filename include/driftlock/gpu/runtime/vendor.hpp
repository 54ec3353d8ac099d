#pragma once

// The one place where CUDA, HIP and the emulator differ for kernel code.

#include <driftlock/base/errors.hpp>

#if defined(__HIPCC__)
#include <hip/hip_runtime.h>
#define DRIFTLOCK_VENDOR(name) hip##name
#elif defined(__CUDACC__)
#include <cuda_runtime.h>
#define DRIFTLOCK_VENDOR(name) cuda##name
#else
#include <driftlock/checker/emulator/builtins.hpp>
#include <driftlock/checker/emulator/device.hpp>
#endif

#include <cstdint>

namespace driftlock::gpu {

// Warp operations, in which all lanes of the warp must take part. A warp has 32 or 64 lanes.
#if defined(__HIPCC__)

__device__ inline std::uint32_t shuffle(std::uint32_t value, unsigned lane) {
  return __shfl(value, static_cast<int>(lane));
}
__device__ inline std::uint32_t shuffle_up(std::uint32_t value, unsigned distance) {
  return __shfl_up(value, distance);
}

#else

#if defined(__CUDACC__)
inline constexpr unsigned kWholeWarp = ~0U;
#else
inline constexpr std::uint64_t kWholeWarp = ~std::uint64_t{0};
#endif

__device__ inline std::uint32_t shuffle(std::uint32_t value, unsigned lane) {
  return __shfl_sync(kWholeWarp, value, static_cast<int>(lane));
}
__device__ inline std::uint32_t shuffle_up(std::uint32_t value, unsigned distance) {
  return __shfl_up_sync(kWholeWarp, value, distance);
}

#endif

#if defined(DRIFTLOCK_VENDOR)

using NativeStream = DRIFTLOCK_VENDOR(Stream_t);

/// Throws DeviceFault or DeviceLost, or BackendUnavailable for what the virtual device cannot run.
[[noreturn]] void fail(DRIFTLOCK_VENDOR(Error_t) status, const std::string& action);

inline void check(DRIFTLOCK_VENDOR(Error_t) status, const std::string& action) {
  if (status != DRIFTLOCK_VENDOR(Success)) fail(status, action);
}

template <class... Parameters>
void enqueue_kernel(void (*kernel)(Parameters...), dim3 blocks, dim3 threads, void* stream,
                    Parameters... arguments) {
  kernel<<<blocks, threads, 0, static_cast<NativeStream>(stream)>>>(arguments...);
}

#else

template <class... Parameters>
void enqueue_kernel(void (*kernel)(Parameters...), dim3 blocks, dim3 threads, void* stream,
                    Parameters... arguments) {
  static_cast<emulator::Stream*>(stream)->launch(kernel, blocks, threads, arguments...);
}

#endif

}  // namespace driftlock::gpu
