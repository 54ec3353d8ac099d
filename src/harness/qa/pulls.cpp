#include <driftlock/harness/qa/pulls.hpp>

#include "src/harness/qa/true_legs.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace driftlock::harness {
namespace {

using Parameters = std::array<double, kPullNames.size()>;

/// The leg at the plane `x` of a sector, with z along the whole frame, if it gets there.
std::optional<Parameters> true_parameters(const TrueLeg& leg, std::uint32_t sector, double x,
                                          const RunSettings& run, const Detector& detector) {
  const Kinematics& known = leg.start;
  const double q_over_pt = leg.charge / double{known.pt_gev};
  const double curvature = -double{kCurvaturePerKg} * run.bz * q_over_pt;
  const double frame = detector.azimuth_of(sector);
  const double start = std::remainder(known.phi_rad - frame, 2 * std::numbers::pi);
  const double dx = x - (known.x_cm * std::cos(frame) + known.y_cm * std::sin(frame));
  const double sin_phi = std::sin(start) + curvature * dx;
  if (std::fabs(sin_phi) >= 1) return std::nullopt;
  const double y = known.y_cm * std::cos(frame) - known.x_cm * std::sin(frame) +
                   dx * std::tan((start + std::asin(sin_phi)) / 2);
  const double path =
      curvature != 0 ? (std::asin(sin_phi) - start) / curvature : dx / std::cos(start);
  const double dz_ds = std::sinh(double{known.eta});

  const double drift_per_bin = run.drift_per_bin;
  const double at_time_zero = run.last_time_bin == kTriggered
                                  ? 0
                                  : run.last_time_bin * drift_per_bin - detector.drift_length_cm;
  const double offset = at_time_zero - leg.collision_time_bin * drift_per_bin;
  const double z = known.z_cm + dz_ds * path + detector.side_sign(sector) * offset;
  return Parameters{y, z, sin_phi, dz_ds, q_over_pt};
}

/// The moments of the values within a window that moves little from one call to the next. Those
/// deep inside it are summed once, so that each further call looks only at the tails.
class WindowMoments {
 public:
  explicit WindowMoments(const std::vector<double>& values) : values_(values) {}

  /// Of the values within `reach` of `centre`.
  Pull within(double centre, double reach) {
    if (!(std::fabs(centre - inner_centre_) + inner_reach_ < reach)) split(centre, reach / 2);
    Sums sums = inner_;
    for (const double value : tails_) {
      if (std::fabs(value - centre) <= reach) sums.add(value);
    }
    const double mean = sums.values / sums.count;
    const double rms = std::sqrt(std::fmax(sums.squares / sums.count - mean * mean, 0));
    return {mean, rms, rms, 1 - sums.count / static_cast<double>(values_.size())};
  }

 private:
  struct Sums {
    double count = 0, values = 0, squares = 0;

    void add(double value) {
      count += 1;
      values += value;
      squares += value * value;
    }
  };

  void split(double centre, double reach) {
    std::tie(inner_centre_, inner_reach_) = std::pair(centre, reach);
    Sums inner;
    tails_.clear();
    for (const double value : values_) {
      if (std::fabs(value - centre) <= reach) {
        inner.add(value);
      } else {
        tails_.push_back(value);
      }
    }
    inner_ = inner;
  }

  const std::vector<double>& values_;
  double inner_centre_ = 0, inner_reach_ = INFINITY;
  Sums inner_;
  std::vector<double> tails_;
};

}  // namespace

Pull describe_pulls(const std::vector<double>& values) {
  constexpr double kRmsWithinThreeSigma = 0.986578;  // Of a unit Gaussian.
  constexpr int kSteps = 30;
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
    return {NAN, NAN, NAN, NAN};
  WindowMoments moments(values);
  const Pull all = moments.within(0, INFINITY);
  Pull core = all;
  for (int step = 0; step < kSteps && core.width > 0; ++step) {
    const Pull before = core;
    core = moments.within(core.mean, 3 * core.width);
    core.width /= kRmsWithinThreeSigma;
    if (core.mean == before.mean && core.width == before.width) break;
  }
  core.rms = all.rms;
  return core;
}

std::vector<FitAgainstTruth> fits_against_truth(const MergedTracks& tracks,
                                                const TrackQuality& quality, const Truth& truth,
                                                const RunSettings& run, const Detector& detector) {
  const TrueLegs legs(truth, run, detector);
  std::vector<FitAgainstTruth> fits;
  for (const auto& [track, owner] : quality.measured) {
    const TrackState& t = tracks.records[track].state;
    const TrueLeg leg = legs.under(tracks.records[track], owner);
    const auto expected = true_parameters(leg, tracks.records[track].sector, t.x, run, detector);
    if (!expected) continue;
    const Parameters fitted{t.y, double{t.z} + t.z_offset, t.sin_phi, t.dz_ds, t.q_over_pt};
    const Parameters variance{t.c_yy, t.c_zz, t.c_ss, t.c_tt, t.c_qq};
    Parameters pull{};
    for (std::size_t i = 0; i < pull.size(); ++i) {
      // An infinite variance would make any fit look right.
      pull[i] =
          std::isfinite(variance[i]) ? (fitted[i] - (*expected)[i]) / std::sqrt(variance[i]) : NAN;
    }
    // A bias in the momentum would otherwise cancel between the charges.
    if (leg.charge < 0) pull.back() *= -1;
    fits.push_back({owner, fitted, *expected, pull});
  }
  return fits;
}

std::optional<Pulls> score_pulls(const MergedTracks& tracks, const TrackQuality& quality,
                                 const Truth& truth, const RunSettings& run,
                                 const Detector& detector) {
  std::array<std::vector<double>, kPullNames.size()> values;
  for (const FitAgainstTruth& fit : fits_against_truth(tracks, quality, truth, run, detector)) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i].push_back(fit.pull[i]);
  }
  if (values[0].empty()) return std::nullopt;
  Pulls pulls{values[0].size(), {}};
  pulls.left_out = quality.measured.size() - pulls.tracks;
  for (std::size_t i = 0; i < values.size(); ++i) {
    pulls.parameters[i] = describe_pulls(values[i]);
    pulls.tails[i] = std::ranges::count_if(
        values[i], [](double pull) { return !(std::fabs(pull) <= kPullTail); });
  }
  return pulls;
}

}  // namespace driftlock::harness
