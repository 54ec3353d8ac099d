#pragma once

// What CUDA source expects from its compiler, for a host compiler. Kernels built with this header
// run under emulator::Device.

#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

#define DRIFTLOCK_EMULATOR_API __attribute__((visibility("default")))

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): CUDA's own names.

struct uint3 {
  unsigned x, y, z;
};

struct dim3 {
  constexpr dim3(unsigned in_x = 1, unsigned in_y = 1, unsigned in_z = 1)
      : x(in_x), y(in_y), z(in_z) {}
  unsigned x, y, z;
};

namespace driftlock::emulator {

/// The scheduler sets these whenever it resumes a thread.
struct Builtins {
  uint3 thread_index, block_index, block_size, grid_size;
  int warp_size;
};
DRIFTLOCK_EMULATOR_API extern __thread Builtins builtins __attribute__((tls_model("initial-exec")));

enum class Collective { kSync, kBallot, kShuffle };

/// Each of these may suspend the calling thread and run others.
DRIFTLOCK_EMULATOR_API void block_barrier();
DRIFTLOCK_EMULATOR_API std::uint64_t warp_collective(Collective kind, std::uint64_t mask,
                                                     std::uint64_t value, unsigned source_lane);
DRIFTLOCK_EMULATOR_API void preemption_point();

inline unsigned lane() {
  const Builtins& b = builtins;
  return ((b.thread_index.z * b.block_size.y + b.thread_index.y) * b.block_size.x +
          b.thread_index.x) %
         b.warp_size;
}

template <class T>
T shuffle(std::uint64_t mask, T value, unsigned source_lane) {
  static_assert(sizeof value <= sizeof(std::uint64_t));
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = warp_collective(Collective::kShuffle, mask, bits, source_lane);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// All threads share one host thread, so any operation between two suspensions is atomic.
template <class T, class Combine>
T atomic_update(T* address, Combine combine) {
  preemption_point();
  const T old = *address;
  *address = combine(old);
  return old;
}

}  // namespace driftlock::emulator

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
// The scheduler gives each resident block its own copy of the module's thread-local storage.
#define __shared__ thread_local

#define threadIdx (::driftlock::emulator::builtins.thread_index)
#define blockIdx (::driftlock::emulator::builtins.block_index)
#define blockDim (::driftlock::emulator::builtins.block_size)
#define gridDim (::driftlock::emulator::builtins.grid_size)
#define warpSize (::driftlock::emulator::builtins.warp_size)

inline void __syncthreads() { driftlock::emulator::block_barrier(); }

// Lane masks are 64 bits wide, so that one source serves both warp widths.
inline void __syncwarp(std::uint64_t mask = ~std::uint64_t{0}) {
  driftlock::emulator::warp_collective(driftlock::emulator::Collective::kSync, mask, 0, 0);
}
inline std::uint64_t __ballot_sync(std::uint64_t mask, int predicate) {
  return driftlock::emulator::warp_collective(driftlock::emulator::Collective::kBallot, mask,
                                              predicate != 0 ? 1 : 0, 0);
}
template <class T>
T __shfl_sync(std::uint64_t mask, T value, int source_lane) {
  return driftlock::emulator::shuffle(mask, value, source_lane & (warpSize - 1));
}
template <class T>
T __shfl_up_sync(std::uint64_t mask, T value, unsigned distance) {
  const unsigned lane = driftlock::emulator::lane();
  return driftlock::emulator::shuffle(mask, value, lane >= distance ? lane - distance : lane);
}
template <class T>
T __shfl_down_sync(std::uint64_t mask, T value, unsigned distance) {
  const unsigned lane = driftlock::emulator::lane();
  const bool inside = lane + distance < static_cast<unsigned>(warpSize);
  return driftlock::emulator::shuffle(mask, value, inside ? lane + distance : lane);
}

inline int __popcll(std::uint64_t bits) { return std::popcount(bits); }

template <class T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
  return driftlock::emulator::atomic_update(address, [=](T old) { return old + value; });
}
template <class T>
T atomicMin(T* address, std::type_identity_t<T> value) {
  return driftlock::emulator::atomic_update(address,
                                            [=](T old) { return value < old ? value : old; });
}
template <class T>
T atomicMax(T* address, std::type_identity_t<T> value) {
  return driftlock::emulator::atomic_update(address,
                                            [=](T old) { return value > old ? value : old; });
}
template <class T>
T atomicExch(T* address, std::type_identity_t<T> value) {
  return driftlock::emulator::atomic_update(address, [=](T /*old*/) { return value; });
}
template <class T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return driftlock::emulator::atomic_update(address,
                                            [=](T old) { return old == expected ? value : old; });
}

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
