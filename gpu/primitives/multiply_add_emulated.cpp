#include "gpu/primitives/multiply_add.hpp"

namespace driftlock::gpu {

#if defined(__x86_64__)
namespace {

/// Code for any x86-64 has to call a function for each std::fma.
__attribute__((target("fma"))) void multiply_add_in_hardware(const LeftFactor& __restrict left,
                                                             const RightFactor& __restrict right,
                                                             ProductSums& __restrict sums) {
  multiply_add_in_place(left, right, sums);
}

}  // namespace
#endif

void multiply_add(const LeftFactor& left, const RightFactor& right, ProductSums& sums) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("fma")) return multiply_add_in_hardware(left, right, sums);
#endif
  multiply_add_in_place(left, right, sums);
}

}  // namespace driftlock::gpu
