#pragma once

#include <driftlock/core/stage_settings.hpp>

#include <vector>

namespace driftlock::reference {

/// The instruction sets that were compiled and that this processor has, the best first.
std::vector<SimdTarget> available_simd_targets();

/// The best target for `kAuto`. Throws BackendUnavailable for one that is not available.
SimdTarget resolve(SimdTarget target);

/// Picks from a function's versions, listed in the order of SimdTarget.
template <class Function, class... Others>
Function* pick_version(SimdTarget target, Function* portable, Others... others) {
  const std::array<Function*, 7> versions{nullptr, portable, others...};
  return versions[static_cast<std::size_t>(target)];
}

}  // namespace driftlock::reference

/// The version of `function` for a resolved target. Highway's own dispatch is global to the
/// process; this lets each back end have its own target.
#define DRIFTLOCK_SIMD_VERSION(target, function)                                                \
  pick_version(target, HWY_CHOOSE_FALLBACK(function), HWY_CHOOSE_SSSE3(function),               \
               HWY_CHOOSE_SSE4(function), HWY_CHOOSE_AVX2(function), HWY_CHOOSE_AVX3(function), \
               HWY_CHOOSE_NEON(function))
