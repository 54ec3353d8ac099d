#include <driftlock/harness/qa/fit_quality.hpp>

#include <cmath>
#include <numeric>

namespace driftlock::harness {
namespace {

constexpr std::int32_t kPionPdg = 211;
/// Pions of these momenta ionise least.
constexpr double kPionLowGev = 0.4, kPionHighGev = 0.6;
constexpr const char* kDedxLabel = "dE/dx (ADC counts per cm)";

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double momentum_gev(const Particle& particle) {
  const Kinematics in_gas = particle.in_gas();
  return in_gas.pt_gev * std::cosh(double{in_gas.eta});
}

bool is_reference_pion(const Particle& particle) {
  const double momentum = momentum_gev(particle);
  return (particle.pdg == kPionPdg || particle.pdg == -kPionPdg) && momentum >= kPionLowGev &&
         momentum < kPionHighGev;
}

/// It needs no truth, as for real data.
Density dedx_bands(const MergedTracks& tracks, const TrackQuality& quality) {
  std::vector<Sample> samples;
  for (const Ownership& counted : quality.owners) {
    const MergedTrack& track = tracks.records[counted.track];
    const double momentum =
        std::hypot(1.0, double{track.state.dz_ds}) / std::fabs(double{track.state.q_over_pt});
    samples.push_back({momentum, track.dedx_total.back()});
  }
  return make_density("dedx/bands", {"fitted momentum (GeV/c)", 90, 0.02, 20, true},
                      {kDedxLabel, 70, 10, 2000, true}, samples);
}

/// A good dE/dx depends neither on the track's angle nor on the chamber.
void plot_pions(const std::vector<const MergedTrack*>& pions, const DetectorShape& shape,
                Plots& plots) {
  const std::uint32_t chambers = shape.chamber_of(shape.rows - 1) + 1;
  std::vector<Sample> by_slope, by_chamber;
  for (const MergedTrack* track : pions) {
    by_slope.push_back({std::fabs(track->state.dz_ds), track->dedx_total.back()});
    for (std::uint32_t chamber = 0; chamber < chambers; ++chamber) {
      const float dedx = track->dedx_total[chamber];
      if (dedx != 0) by_chamber.push_back({static_cast<double>(chamber), dedx});
    }
  }
  plots.add(make_profile("dedx/pions/slope", kDedxLabel, {"|dz/ds|", 15, 0, 1.5}, by_slope));
  // A profile pools neighbouring bins, so an empty one lies between each two chambers.
  plots.add(make_profile("dedx/pions/chamber", kDedxLabel,
                         {"chamber", 2 * chambers - 1, -0.25, chambers - 0.75}, by_chamber));
}

}  // namespace

Chi2Quality score_chi2(const MergedTracks& tracks, const TrackQuality& quality, Plots* plots) {
  std::vector<double> reduced, variances, probabilities;
  for (const auto& [track, particle] : quality.measured) {
    const double ndf = 2.0 * static_cast<double>(tracks.clusters[track].size()) - 5;
    const double chi2 = tracks.records[track].state.chi2;
    reduced.push_back(chi2 / ndf);
    variances.push_back(2 / ndf);
    if (plots != nullptr) probabilities.push_back(chi2_probability(chi2, ndf));
  }
  if (plots != nullptr) {
    // The last bin of probabilities includes 1.
    const Axis chances{"χ² probability", 50, 0, 1 + 1e-9};
    plots->histograms.push_back(make_histogram("chi2/per_ndf", {"χ²/ndf", 125, 0, 2.5}, reduced));
    plots->histograms.push_back(make_histogram("chi2/probability", chances, probabilities));
  }
  if (reduced.empty()) return {0, NAN, NAN, NAN, NAN};
  const Pull spread = describe_pulls(reduced);
  return {reduced.size(), mean_of(reduced), spread.rms, spread.width,
          std::sqrt(mean_of(variances))};
}

DedxQuality score_dedx(const MergedTracks& tracks, const TrackQuality& quality, const Truth& truth,
                       Plots* plots) {
  std::vector<const MergedTrack*> pions;
  std::vector<double> values;
  for (const auto& [track, particle] : quality.measured) {
    if (!is_reference_pion(truth.particles[particle])) continue;
    pions.push_back(&tracks.records[track]);
    values.push_back(pions.back()->dedx_total.back());
  }
  if (plots != nullptr) {
    plots->densities.push_back(dedx_bands(tracks, quality));
    plots->histograms.push_back(make_histogram("dedx/pions", {kDedxLabel, 200, 0, 200}, values));
    plot_pions(pions, quality.shape, *plots);
  }
  if (values.size() < 2) return {values.size(), NAN, NAN, NAN};
  const Pull spread = describe_pulls(values);
  const double mean = mean_of(values);
  return {values.size(), mean, spread.rms / mean, spread.width / spread.mean};
}

}  // namespace driftlock::harness
