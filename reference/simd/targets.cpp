#include "reference/simd/targets.hpp"

#include <driftlock/base/errors.hpp>
#include <driftlock/core/settings_text.hpp>

#include <fmt/core.h>
#include <hwy/targets.h>

#include <algorithm>

namespace driftlock::reference {

std::vector<SimdTarget> available_simd_targets() {
  constexpr std::array<std::pair<SimdTarget, std::int64_t>, 5> kVectorTargets{
      {{SimdTarget::kAvx512, HWY_AVX3},
       {SimdTarget::kAvx2, HWY_AVX2},
       {SimdTarget::kSse4, HWY_SSE4},
       {SimdTarget::kSsse3, HWY_SSSE3},
       {SimdTarget::kNeon, HWY_NEON}}};
  const std::int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
  std::vector<SimdTarget> targets;
  for (const auto& [target, bit] : kVectorTargets) {
    if ((usable & bit) != 0) targets.push_back(target);
  }
  targets.push_back(SimdTarget::kPortable);
  return targets;
}

SimdTarget resolve(SimdTarget target) {
  const std::vector<SimdTarget> targets = available_simd_targets();
  if (target == SimdTarget::kAuto) return targets.front();
  if (std::find(targets.begin(), targets.end(), target) == targets.end()) {
    throw BackendUnavailable(
        fmt::format("processing.simd is {}, which this processor lacks", name_of(target)));
  }
  return target;
}

}  // namespace driftlock::reference
