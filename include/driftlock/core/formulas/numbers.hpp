#pragma once

// The five functions through which the formulas reach `float` and `double`. Any other number type
// needs them too, beside arithmetic, comparisons, and `&&`, `||` and `!` on the results of those.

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

}  // namespace driftlock::formulas

// The .inl.hpp files stand between these two. The reference redefines them, to compile the same
// text again for each SIMD instruction set.
#define DRIFTLOCK_BEGIN_FORMULAS namespace driftlock::formulas {
#define DRIFTLOCK_END_FORMULAS }
