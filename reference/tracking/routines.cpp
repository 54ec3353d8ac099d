// The vectorised parts of tracking. Highway compiles this file once per instruction set.

#include <driftlock/reference/simd/targets.hpp>
#include <driftlock/reference/time_order.hpp>
#include <driftlock/reference/tracking/candidate.hpp>

#include <algorithm>
#include <cstring>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "driftlock/reference/tracking/routines.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace driftlock::reference::HWY_NAMESPACE {
namespace {

#include <driftlock/reference/simd/lanes.inl.hpp>

static_assert(kLanes <= RowHits::kSentinels);

#include <driftlock/reference/tracking/front.inl.hpp>

#include <driftlock/reference/tracking/follow.inl.hpp>
#include <driftlock/reference/tracking/links.inl.hpp>
#include <driftlock/reference/tracking/seed_fit.inl.hpp>

}  // namespace
}  // namespace driftlock::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace driftlock::reference {

TrackingRoutines tracking_routines(SimdTarget simd) {
  return {DRIFTLOCK_SIMD_VERSION(simd, link_row), DRIFTLOCK_SIMD_VERSION(simd, fit_seeds),
          DRIFTLOCK_SIMD_VERSION(simd, follow)};
}

}  // namespace driftlock::reference
#endif
