#include <driftlock/harness/qa/plots.hpp>

#include <driftlock/base/errors.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace driftlock::harness {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;
constexpr std::uint32_t kResidualBins = 101;
constexpr std::uint32_t kBinsOfSector = 4;

struct TruthAxis {
  std::string name;
  Axis axis;
  double (*position)(const Particle&);
};

std::array<TruthAxis, 3> truth_axes(const DetectorShape& shape) {
  return {{{"pt", pt_axis(), [](const Particle& p) -> double { return p.pt_gev; }},
           {"eta", {"true η", 31, -1.5, 1.5}, [](const Particle& p) -> double { return p.eta; }},
           {"phi",
            {"true φ (rad)", kBinsOfSector * shape.sectors_per_side, 0, kTurn},
            [](const Particle& p) { return p.phi_rad - kTurn * std::floor(p.phi_rad / kTurn); }}}};
}

/// Values that each belong to a particle, or to kNoIndex.
using Values = std::vector<std::pair<std::uint32_t, double>>;

std::vector<Sample> along(const TruthAxis& axis, const Values& values, const Truth& truth) {
  std::vector<Sample> samples;
  samples.reserve(values.size());
  for (const auto& [particle, value] : values)
    samples.push_back(
        {particle == kNoIndex ? NAN : axis.position(truth.particles[particle]), value});
  return samples;
}

/// The distribution of the values within `reach` of 0, and their profile along each truth axis.
void add_spread(Plots& plots, const std::string& name, const std::string& label, double reach,
                const Values& values, const Truth& truth, const DetectorShape& shape) {
  std::vector<double> bare;
  bare.reserve(values.size());
  for (const auto& each : values) bare.push_back(each.second);
  plots.histograms.push_back(make_histogram(name, {label, kResidualBins, -reach, reach}, bare));
  for (const TruthAxis& axis : truth_axes(shape))
    plots.add(make_profile(name + "/" + axis.name, label, axis.axis, along(axis, values, truth)));
}

void add_rates(Plots& plots, const TruthAxis& axis, const TrackQuality& quality,
               const Truth& truth) {
  const auto counts = [&](std::uint32_t id) {
    const Particle& particle = truth.particles[id];
    return axis.name == "pt" ? is_long_primary(particle, quality.cuts)
                             : is_findable(particle, quality.cuts);
  };
  std::vector<bool> is_found(truth.particles.size());
  Values found, clones, fakes;
  for (const Ownership& track : quality.owners) {
    fakes.emplace_back(track.particle, track.good ? 0 : 1);
    if (!track.good || !counts(track.particle)) continue;
    clones.emplace_back(track.particle, is_found[track.particle] ? 1 : 0);
    is_found[track.particle] = true;
  }
  for (std::uint32_t id = 0; id < truth.particles.size(); ++id) {
    if (counts(id)) found.emplace_back(id, is_found[id] ? 1 : 0);
  }
  const auto add = [&](const std::string& name, const char* label, const Values& values) {
    plots.curves.push_back(
        make_rate(name + "/" + axis.name, label, axis.axis, along(axis, values, truth)));
  };
  add("efficiency", "efficiency", found);
  add("clone_rate", "clone rate", clones);
  add("fake_rate", "fake rate", fakes);
}

/// Of the clusters that match a particle, against the pT of the first that they match.
void add_attachment(Plots& plots, const MergedTracks& tracks, const TrackQuality& quality,
                    const Truth& truth, const ClusterTruth& matches) {
  enum Fate { kCorrect, kWrong, kAdjacent, kUnattached };
  std::vector<std::uint32_t> owner(tracks.size(), kNoIndex);
  for (const Ownership& track : quality.owners) owner[track.track] = track.particle;
  std::vector<Sample> fates;
  for (ClusterId id = 0; id < tracks.attachment.size(); ++id) {
    const ConstSpan<std::uint32_t> particles = matches.particles[id];
    if (particles.empty()) continue;
    const std::uint32_t claim = tracks.attachment[id];
    Fate fate = claiming_track(claim) == kNoIndex ? kUnattached : kAdjacent;
    if ((claim & kClaimFitted) != 0 && owner[claim & kClaimTrackMask] != kNoIndex) {
      fate = std::binary_search(particles.begin(), particles.end(), owner[claim & kClaimTrackMask])
                 ? kCorrect
                 : kWrong;
    }
    fates.push_back({truth.particles[particles[0]].pt_gev, static_cast<double>(fate)});
  }
  const auto add = [&](Fate fate, const std::string& name, const char* label) {
    std::vector<Sample> samples = fates;
    for (Sample& sample : samples) sample.value = static_cast<int>(sample.value) == fate ? 1 : 0;
    plots.curves.push_back(make_rate("attachment/" + name, label, pt_axis(), samples));
  };
  add(kCorrect, "correct", "clusters in their particle's track");
  add(kWrong, "wrong", "clusters in another's track");
  add(kAdjacent, "adjacent", "clusters otherwise attached");
  add(kUnattached, "none", "clusters on no track");
}

void add_crossings(Plots& plots, const Axis& rows, const Clusters& clusters, const Truth& truth,
                   const ClusterTruth& matches) {
  std::vector<Sample> found, pad, time;
  for (auto* samples : {&found, &pad, &time}) samples->reserve(truth.crossings.size());
  for (std::size_t i = 0; i < truth.crossings.size(); ++i) {
    const Crossing& crossing = truth.crossings[i];
    const ClusterId id = matches.closest[i];
    const double row = crossing.row;
    found.push_back({row, id != kNoIndex ? 1.0 : 0.0});
    if (id == kNoIndex) continue;
    pad.push_back({row, clusters.records[id].pad() - crossing.pad});
    time.push_back({row, clusters.records[id].time_bin() - crossing.time_bin});
  }
  plots.curves.push_back(make_rate("efficiency/row", "crossings with a cluster", rows, found));
  const auto add = [&](const std::string& name, const char* label, double reach,
                       const std::vector<Sample>& samples) {
    std::vector<double> values;
    values.reserve(samples.size());
    for (const Sample& sample : samples) values.push_back(sample.value);
    plots.histograms.push_back(make_histogram(name, {label, kResidualBins, -reach, reach}, values));
    plots.add(make_profile(name + "/row", label, rows, samples));
  };
  add("residual/pad", "Δpad", kMatchPads, pad);
  add("residual/time", "Δtime (bins)", kMatchTimeBins, time);
}

template <class Plot>
const Plot& named(const std::vector<Plot>& plots, std::string_view name) {
  for (const Plot& plot : plots) {
    if (plot.name == name) return plot;
  }
  throw InputError("there is no plot named " + std::string(name));
}

}  // namespace

Axis pt_axis() { return {"true pT (GeV/c)", 50, 0.01, 20, true}; }

void Plots::add(Profile profile) {
  curves.push_back(std::move(profile.mean));
  curves.push_back(std::move(profile.width));
}

void Plots::add(const Plots& other) {
  histograms.insert(histograms.end(), other.histograms.begin(), other.histograms.end());
  curves.insert(curves.end(), other.curves.begin(), other.curves.end());
  densities.insert(densities.end(), other.densities.begin(), other.densities.end());
}

const Histogram& Plots::histogram(std::string_view name) const { return named(histograms, name); }
const Curve& Plots::curve(std::string_view name) const { return named(curves, name); }
const Density& Plots::density(std::string_view name) const { return named(densities, name); }

Plots plot_clusters(const Clusters& clusters, const Truth& truth, const ClusterTruth& matches,
                    const DetectorShape& shape) {
  const Axis rows{"row", shape.rows, -0.5, shape.rows - 0.5};
  Plots plots;
  std::vector<double> values(clusters.size());
  const auto add = [&](const char* name, const Axis& axis, auto member, double units) {
    for (ClusterId id = 0; id < clusters.size(); ++id)
      values[id] = clusters.records[id].*member / units;
    plots.histograms.push_back(make_histogram(name, axis, values));
  };
  add("shape/qmax", {"peak charge (ADC counts)", 128, 0, 256}, &Cluster::qmax, 1);
  add("shape/qtot", {"total charge (ADC counts)", 128, 0, 1024}, &Cluster::qtot, 1);
  add("shape/sigma_pad", {"width (pads)", 64, 0, 2}, &Cluster::sigma_pad_packed, kWidthUnits);
  add("shape/sigma_time", {"width (time bins)", 64, 0, 2}, &Cluster::sigma_time_packed,
      kWidthUnits);

  std::vector<Sample> matched(clusters.size());
  for (ClusterId id = 0; id < clusters.size(); ++id) {
    values[id] = group_of(clusters.row_start, id) % kRows;
    matched[id] = {values[id], matches.particles[id].empty() ? 0.0 : 1.0};
  }
  plots.histograms.push_back(make_histogram("count/row", rows, values));
  plots.curves.push_back(make_rate("purity/row", "clusters matching a particle", rows, matched));
  add_crossings(plots, rows, clusters, truth, matches);
  return plots;
}

Plots plot_tracks(const TrackSummary& tracks, const TrackQuality& quality, const Truth& truth) {
  Plots plots;
  for (const TruthAxis& axis : truth_axes(quality.shape)) add_rates(plots, axis, quality, truth);

  std::vector<double> pt(quality.tracks), lengths(quality.tracks);
  for (std::size_t i = 0; i < quality.tracks; ++i) {
    pt[i] = 1 / std::fabs(double{tracks.q_over_pt[i]});
    lengths[i] = static_cast<double>(tracks.clusters[i].size());
  }
  plots.histograms.push_back(
      make_histogram("count/pt", {"fitted pT (GeV/c)", 50, 0.01, 20, true}, pt));
  plots.histograms.push_back(
      make_histogram("count/clusters", {"clusters of a track", 160, -0.5, 159.5}, lengths));

  Values residuals;
  for (const auto& [track, id] : quality.measured) {
    residuals.emplace_back(id, relative_residual(tracks.q_over_pt[track], truth.particles[id]));
  }
  add_spread(plots, "residual/q_over_pt", "relative Δ(q/pT)", 0.05, residuals, truth,
             quality.shape);
  return plots;
}

Plots plot_fits(const MergedTracks& tracks, const TrackQuality& quality, const Truth& truth,
                const ClusterTruth& matches, const RunSettings& run, const Detector& detector) {
  constexpr std::array kPullLabels{"y", "z", "sin φ", "dz/ds", "q/pT"};
  Values y, z, phi, dip;
  std::array<Values, kPullNames.size()> pulls;
  for (const FitAgainstTruth& fit : fits_against_truth(tracks, quality, truth, run, detector)) {
    y.emplace_back(fit.particle, fit.fitted[0] - fit.expected[0]);
    z.emplace_back(fit.particle, fit.fitted[1] - fit.expected[1]);
    phi.emplace_back(fit.particle, 1000 * (std::asin(fit.fitted[2]) - std::asin(fit.expected[2])));
    dip.emplace_back(fit.particle, 1000 * (std::atan(fit.fitted[3]) - std::atan(fit.expected[3])));
    for (std::size_t i = 0; i < pulls.size(); ++i) pulls[i].emplace_back(fit.particle, fit.pull[i]);
  }
  Plots plots;
  add_spread(plots, "residual/y", "Δy (cm)", 0.25, y, truth, detector);
  add_spread(plots, "residual/z", "Δz (cm)", 0.25, z, truth, detector);
  add_spread(plots, "residual/phi", "Δφ (mrad)", 10, phi, truth, detector);
  add_spread(plots, "residual/dip", "Δdip (mrad)", 5, dip, truth, detector);
  for (std::size_t i = 0; i < pulls.size(); ++i) {
    add_spread(plots, std::string("pull/") + kPullNames[i],
               std::string("pull of ") + kPullLabels[i], 10, pulls[i], truth, detector);
  }
  add_attachment(plots, tracks, quality, truth, matches);
  return plots;
}

}  // namespace driftlock::harness
