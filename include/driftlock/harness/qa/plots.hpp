#pragma once

// The histograms and curves of `driftlock qa`. docs/qa.md lists them.

#include <driftlock/harness/qa/histogram.hpp>
#include <driftlock/harness/qa/pulls.hpp>

namespace driftlock::harness {

struct Plots {
  std::vector<Histogram> histograms;
  std::vector<Curve> curves;
  std::vector<Density> densities;

  void add(Profile profile);
  void add(const Plots& other);
  /// Each throws InputError if there is none of that name.
  [[nodiscard]] const Histogram& histogram(std::string_view name) const;
  [[nodiscard]] const Curve& curve(std::string_view name) const;
  [[nodiscard]] const Density& density(std::string_view name) const;
};

/// The axis of all plots against the true pT.
Axis pt_axis();

/// Charges, widths, positions against truth, and the shares that match.
Plots plot_clusters(const Clusters& clusters, const Truth& truth, const ClusterTruth& matches,
                    const DetectorShape& shape DRIFTLOCK_OR_ALICE);

/// Efficiency, clone and fake rates, and the resolution of q/pT, for any program's tracks.
Plots plot_tracks(const TrackSummary& tracks, const TrackQuality& quality, const Truth& truth);

/// The other resolutions, the pulls, and what becomes of the particles' clusters.
Plots plot_fits(const MergedTracks& tracks, const TrackQuality& quality, const Truth& truth,
                const ClusterTruth& matches, const RunSettings& run,
                const Detector& detector DRIFTLOCK_OR_ALICE);

// Against the density of true crossings nearby, which is the same for any finder.
Plots plot_clusters_by_occupancy(const Clusters& clusters, const Truth& truth,
                                 const ClusterTruth& matches, const RowCrossings& crossings);
Curve plot_efficiency_by_occupancy(const TrackQuality& quality, const Truth& truth,
                                   const RowCrossings& crossings);

}  // namespace driftlock::harness
