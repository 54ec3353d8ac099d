#include <driftlock/core/tracking_model.hpp>

#include "src/core/detector/scaled_settings.hpp"

#include <cmath>

namespace driftlock {
namespace {

/// In a field this weak the curvature tells nothing, so q/pT is not scaled. It is O2's value.
constexpr float kNegligibleTrackingFieldKg = 0.1F;
/// The fewest hits of a stiff, a bent and a curled track in ALICE. They are O2's values.
constexpr std::uint32_t kFewestStiffHits = 29, kFewestBentHits = 15, kFewestCurledHits = 10;
/// Fewer hits than these would hardly test a helix, however few rows the detector has.
constexpr std::uint32_t kLeastStiffHits = 8, kLeastCurvedHits = 6;

}  // namespace

TrackingModel::TrackingModel(const Settings& settings)
    : run(settings.run),
      track(settings.track),
      time(settings.time),
      select(settings.select),
      continuous(run.last_time_bin != kTriggered),
      field(kCurvaturePerKg * run.bz),
      nominal_q(std::fabs(run.bz) > kNegligibleTrackingFieldKg ? std::fabs(run.bz) / kNominalFieldKg
                                                               : 1) {
  require_resolved(run);
  const Detector detector(settings.detector);
  shape = detector;
  fewest_stiff_hits = detector.scaled_rows(kFewestStiffHits, kLeastStiffHits);
  fewest_bent_hits = detector.scaled_rows(kFewestBentHits, kLeastCurvedHits);
  fewest_curled_hits = detector.scaled_rows(kFewestCurledHits, kLeastCurvedHits);
  const Settings scaled = scaled_to_detector(settings);
  link = scaled.link;
  follow = scaled.follow;
  error = scaled.error;
  extend = scaled.extend;
}

}  // namespace driftlock
