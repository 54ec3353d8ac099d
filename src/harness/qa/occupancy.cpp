// How cluster finding and tracking fare as the detector fills.

#include <driftlock/harness/qa/plots.hpp>

namespace driftlock::harness {
namespace {

/// A lone crossing in ALICE's widest row gives 0.14.
Axis occupancy_axis() { return {"crossings per 1000 cells", 28, 0.1, 200, true}; }

}  // namespace

Plots plot_clusters_by_occupancy(const Clusters& clusters, const Truth& truth,
                                 const ClusterTruth& matches, const RowCrossings& crossings) {
  const Axis axis = occupancy_axis();
  const RowCuts cuts = row_cuts_of(crossings.detector());
  Plots plots;
  std::vector<double> occupancies(clusters.size());
  std::vector<Sample> matched(clusters.size());
  for (ClusterId id = 0; id < clusters.size(); ++id) {
    occupancies[id] =
        crossings.occupancy(group_of(clusters.row_start, id), clusters.records[id].time_bin());
    matched[id] = {occupancies[id], matches.particles[id].empty() ? 0.0 : 1.0};
  }
  plots.histograms.push_back(make_histogram("count/occupancy", axis, occupancies));
  plots.curves.push_back(
      make_rate("purity/occupancy", "clusters matching a particle", axis, matched));

  std::vector<Sample> found, pad, time, overlapped_pad, overlapped_time;
  for (auto* samples : {&found, &pad, &time}) samples->reserve(truth.crossings.size());
  for (std::uint32_t i = 0; i < truth.crossings.size(); ++i) {
    const Crossing& crossing = truth.crossings[i];
    if (!is_findable(truth.particles[crossing.particle], cuts)) continue;
    const double occupancy = crossings.occupancy_at(i);
    const ClusterId id = matches.closest[i];
    found.push_back({occupancy, id != kNoIndex ? 1.0 : 0.0});
    if (id == kNoIndex) continue;
    pad.push_back({occupancy, clusters.records[id].pad() - crossing.pad});
    time.push_back({occupancy, clusters.records[id].time_bin() - crossing.time_bin});
    if (!crossings.is_overlapped_at(i)) continue;
    overlapped_pad.push_back(pad.back());
    overlapped_time.push_back(time.back());
  }
  plots.curves.push_back(make_rate("efficiency/occupancy",
                                   "findable particles' crossings with a cluster", axis, found));
  plots.add(make_profile("residual/pad/occupancy", "Δpad", axis, pad));
  plots.add(make_profile("residual/time/occupancy", "Δtime (bins)", axis, time));
  plots.add(make_profile("residual/overlapping_pad/occupancy", "Δpad, overlapping", axis,
                         overlapped_pad));
  plots.add(make_profile("residual/overlapping_time/occupancy", "Δtime (bins), overlapping", axis,
                         overlapped_time));
  return plots;
}

Curve plot_efficiency_by_occupancy(const TrackQuality& quality, const Truth& truth,
                                   const RowCrossings& crossings) {
  std::vector<Sample> particles(truth.particles.size(), {0, 0});
  for (std::uint32_t i = 0; i < truth.crossings.size(); ++i) {
    const Crossing& crossing = truth.crossings[i];
    const Particle& particle = truth.particles[crossing.particle];
    if (!is_findable(particle, quality.cuts)) continue;
    particles[crossing.particle].position += crossings.occupancy_at(i) / particle.rows_crossed;
  }
  for (const Ownership& track : quality.owners) {
    if (track.good) particles[track.particle].value = 1;
  }
  std::vector<Sample> findable;
  for (std::size_t i = 0; i < particles.size(); ++i) {
    if (is_findable(truth.particles[i], quality.cuts)) findable.push_back(particles[i]);
  }
  return make_rate("efficiency/occupancy", "efficiency", occupancy_axis(), findable);
}

}  // namespace driftlock::harness
