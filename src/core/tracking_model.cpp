#include <driftlock/core/tracking_model.hpp>

#include <cmath>

namespace driftlock {
namespace {

/// In a field this weak the curvature tells nothing, so q/pT is not scaled. It is O2's value.
constexpr float kNegligibleTrackingFieldKg = 0.1F;

}  // namespace

TrackingModel::TrackingModel(const Settings& settings)
    : run(settings.run),
      link(settings.link),
      follow(settings.follow),
      track(settings.track),
      error(settings.error),
      time(settings.time),
      select(settings.select),
      extend(settings.extend),
      continuous(run.last_time_bin != kTriggered),
      field(kCurvaturePerKg * run.bz),
      nominal_q(std::fabs(run.bz) > kNegligibleTrackingFieldKg ? std::fabs(run.bz) / kNominalFieldKg
                                                               : 1) {
  require_resolved(run);
}

}  // namespace driftlock
