// The vectorised parts of merging. Highway compiles this file once per instruction set.

#include <driftlock/reference/merging/leg.hpp>
#include <driftlock/reference/simd/targets.hpp>

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "driftlock/reference/merging/routines.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace driftlock::reference::HWY_NAMESPACE {
namespace {

#include <driftlock/reference/simd/lanes.inl.hpp>

#include <driftlock/core/formulas/fit.inl.hpp>

#include <driftlock/reference/merging/bundle.inl.hpp>

#include <driftlock/reference/merging/energy_loss.inl.hpp>
#include <driftlock/reference/merging/filter.inl.hpp>

void fit_legs(const MergerInput& input, FitKind kind, Span<Leg> legs) {
  // Legs that span the same rows share a vector, so that few lanes idle.
  std::vector<Leg*> order;
  for (Leg& leg : legs) {
    if (leg.first_row < leg.end_row) order.push_back(&leg);
  }
  std::sort(order.begin(), order.end(), [](const Leg* a, const Leg* b) {
    return std::pair(a->first_row / 12, a->end_row) < std::pair(b->first_row / 12, b->end_row);
  });

  Bundle bundle;
  for (std::size_t first = 0; first < order.size(); first += kLanes) {
    bundle.load({&order[first], std::min<std::size_t>(kLanes, order.size() - first)}, input);
    fit_bundle(bundle, kind == FitKind::kFinal ? input.model.fit.rounds : kSegmentRounds,
               input.model);
    if (kind == FitKind::kSegment) continue;
    bundle.store_row_uses();
    measure_energy_loss(bundle, input);
  }
}

}  // namespace
}  // namespace driftlock::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace driftlock::reference {

FitLegs leg_fitter(SimdTarget simd) { return DRIFTLOCK_SIMD_VERSION(simd, fit_legs); }

}  // namespace driftlock::reference
#endif
