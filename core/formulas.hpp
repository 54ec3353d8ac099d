#pragma once

// The arithmetic that the reference and the kernels share. Each formula is a template on its number
// type and fixes one order of IEEE operations, so a float on a GPU thread and a SIMD lane give the
// same bits.
//
// The templates live in formulas/*.inl.hpp, without guard or namespace: a SIMD compiler must see
// them once for each instruction set. This header is their home for `float` and `double`. A number
// type needs arithmetic, comparisons, `&&`, `||` and `!` on their results, and the five functions
// below.

#include <driftlock/core/tracking_model.hpp>
#include <driftlock/core/tracks.hpp>

#include <cmath>
#include <concepts>

namespace driftlock::formulas {

template <std::floating_point Real>
DRIFTLOCK_FORMULA Real choose(bool condition, Real yes, std::type_identity_t<Real> no) {
  return condition ? yes : no;
}
template <std::floating_point Real>
DRIFTLOCK_FORMULA Real square_root(Real value) {
  return std::sqrt(value);  // Under HIP the builtin, unlike this, would be approximate.
}
template <std::floating_point Real>
DRIFTLOCK_FORMULA Real absolute(Real value) {
  return std::fabs(value);
}
template <std::floating_point Real>
DRIFTLOCK_FORMULA Real round_down(Real value) {
  return std::floor(value);
}
DRIFTLOCK_FORMULA bool any(bool condition) { return condition; }

#include <driftlock/core/formulas/all.inl.hpp>

}  // namespace driftlock::formulas
