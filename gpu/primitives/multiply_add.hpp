#pragma once

// A small matrix product in one thread's registers.

#include <driftlock/base/portability.hpp>

#include <array>
#include <cmath>

// Before a loop whose counter indexes registers.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define DRIFTLOCK_UNROLL _Pragma("unroll")
#else
#define DRIFTLOCK_UNROLL
#endif

namespace driftlock::gpu {

/// What one access of memory can move.
struct alignas(16) Quad {
  std::array<float, 4> values;
};

/// 8 lines of 4 values, 4 lines of 8, and their product's 8 lines of 8.
using LeftFactor = std::array<Quad, 8>;
using RightFactor = std::array<Quad, 8>;
using ProductSums = std::array<Quad, 16>;

/// Each sum takes its four products in ascending order, with one rounding for each. The audit
/// allows that only in kernels that have "fused" in their name.
DRIFTLOCK_FORMULA void multiply_add_in_place(const LeftFactor& left, const RightFactor& right,
                                             ProductSums& sums) {
  DRIFTLOCK_UNROLL
  for (unsigned i = 0; i < 16; ++i) {
    Quad sum = sums[i];
    DRIFTLOCK_UNROLL
    for (unsigned n = 0; n < 16; ++n) {
      sum.values[n % 4] = std::fma(left[i / 2].values[n / 4],
                                   right[n / 4 * 2 + i % 2].values[n % 4], sum.values[n % 4]);
    }
    sums[i] = sum;
  }
}

/// All three must be the thread's own variables. For the emulator this is compiled apart, without
/// the checker's instrumentation, which would find nothing here and take a hundred times as long.
#if defined(__CUDACC__) || defined(__HIPCC__)
DRIFTLOCK_FORMULA void multiply_add(const LeftFactor& left, const RightFactor& right,
                                    ProductSums& sums) {
  multiply_add_in_place(left, right, sums);
}
#else
void multiply_add(const LeftFactor& left, const RightFactor& right, ProductSums& sums);
#endif

}  // namespace driftlock::gpu
