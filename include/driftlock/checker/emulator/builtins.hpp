#pragma once

// What CUDA source expects from its compiler, for a host compiler. Kernels built with this header
// run under emulator::Device.

#include <driftlock/checker/emulator/atomic_builtins.hpp>
#include <driftlock/checker/emulator/warp_builtins.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): CUDA's own names.

// `driftlock check` translates the keywords itself.
#ifndef __global__
#define __global__
#define __device__
#define __host__
#define __constant__
#define __launch_bounds__(...)
// The scheduler gives each resident block its own copy of the module's thread-local storage.
#ifdef DRIFTLOCK_CHECKED
#define __shared__ thread_local __attribute__((aligned(DRIFTLOCK_VARIABLE_ALIGNMENT)))
#else
#define __shared__ thread_local
#endif
#endif
#define __forceinline__ inline

inline void __syncthreads() { driftlock::emulator::block_barrier(false); }
inline int __syncthreads_count(int predicate) {
  return static_cast<int>(driftlock::emulator::block_barrier(predicate != 0));
}
inline int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) > 0; }
inline int __syncthreads_and(int predicate) { return __syncthreads_count(predicate == 0) == 0; }

inline void __nanosleep(unsigned /*nanoseconds*/) { driftlock::emulator::give_way(); }

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
