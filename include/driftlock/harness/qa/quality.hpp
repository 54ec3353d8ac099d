#pragma once

// Scores tracks against truth. docs/quality.md has the definitions.

#include <driftlock/core/frame.hpp>
#include <driftlock/core/merged_tracks.hpp>
#include <driftlock/core/tracks.hpp>
#include <driftlock/harness/qa/row_crossings.hpp>

namespace driftlock::harness {

inline constexpr double kMatchPads = 1.5;
inline constexpr double kMatchTimeBins = 2;

/// The numbers of clusters and crossings in the definitions. The defaults are for ALICE's rows.
struct RowCuts {
  std::uint32_t counted_clusters = 20, resolution_clusters = 70;
  std::uint32_t findable_crossings = 70, slow_particle_crossings = 30;
};

RowCuts row_cuts_of(const Detector& detector);

/// A primary particle that crosses enough rows.
bool is_long_primary(const Particle& particle, const RowCuts& cuts DRIFTLOCK_OR_ALICE);
/// It also has enough pT.
bool is_findable(const Particle& particle, const RowCuts& cuts DRIFTLOCK_OR_ALICE);

/// A track's q/pT over that of its charged particle in the gas, less 1.
double relative_residual(float q_over_pt, const Particle& particle);

/// For each cluster the particles that cross its row within 1.5 pads and 2 time bins, ascending.
/// That window is larger in rows with taller or narrower pads than ALICE has.
struct ClusterTruth {
  Lists particles = Lists::none();
  std::size_t crossings_with_cluster = 0;
  /// For each crossing the closest of the clusters that match it, or kNoIndex.
  HostArray<ClusterId> closest;
};

ClusterTruth match_clusters_to_truth(const Clusters& clusters, const Truth& truth,
                                     const Detector& detector DRIFTLOCK_OR_ALICE);

/// The closest of the clusters that match the crossing, if any.
const Cluster* cluster_at(const Crossing& crossing, const Clusters& clusters,
                          const Detector& detector DRIFTLOCK_OR_ALICE);

struct ClusterQuality {
  std::size_t clusters = 0, clusters_with_particle = 0;
  std::size_t crossings = 0, crossings_with_cluster = 0;
  double qmax_mean = 0, qmax_median = 0, qtot_mean = 0;
};

ClusterQuality score_clusters(const Clusters& clusters, const Truth& truth,
                              const ClusterTruth& matches);

struct Resolution {
  double median;
  /// About zero: half the distance from the 16th to the 84th percentile, and the median, added in
  /// quadrature.
  double half_width;
};

/// Of the findable particles' crossings that another overlaps.
struct OverlapQuality {
  std::size_t crossings = 0, crossings_with_cluster = 0;
  std::optional<Resolution> pad, time;
};

OverlapQuality score_overlaps(const Clusters& clusters, const Truth& truth,
                              const RowCrossings& crossings,
                              const Detector& detector DRIFTLOCK_OR_ALICE);

struct Ownership {
  std::uint32_t track;
  std::uint32_t
      particle;  ///< The one that most of its clusters match; kNoIndex if they match none.
  bool good;     ///< Whether at least 90 % do.
};

/// `particles` lists those that each cluster of the frame matches.
Ownership ownership_of(std::uint32_t track, ConstSpan<ClusterId> clusters, const Lists& particles);

/// A share, as its two counts.
struct Tally {
  std::size_t part = 0, whole = 0;

  void count(bool is_part) {
    part += is_part ? 1 : 0;
    ++whole;
  }
  bool operator==(const Tally&) const = default;
};

struct TrackQuality {
  std::size_t generated = 0, above_pt_cut = 0, findable = 0, found = 0;
  std::size_t tracks = 0, counted = 0, fakes = 0;
  std::size_t good_of_findable = 0;  ///< Good tracks whose owner is findable.
  std::size_t clones = 0;
  /// Only for tracks that each belong to a sector.
  std::optional<std::size_t> clones_within_sector;
  std::optional<Resolution> q_over_pt;  ///< Relative.
  /// The tracks that resolutions are taken from, each with its particle.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> measured;
  /// Of each counted track.
  std::vector<Ownership> owners;
  /// Of the detector that the tracks were scored for.
  RowCuts cuts{};
  DetectorShape shape{};
};

TrackQuality score_tracks(const TrackSummary& tracks, const Truth& truth,
                          const ClusterTruth& matches, const Detector& detector DRIFTLOCK_OR_ALICE);

TrackSummary summary_of(const SectorTracks& tracks);
TrackSummary summary_of(const MergedTracks& tracks);

}  // namespace driftlock::harness
