#pragma once

// All the scores of one frame, as both `driftlock qa` and reco::Context give them. docs/quality.md
// defines the figures, and docs/qa.md lists the plots.

#include <driftlock/harness/qa/fit_quality.hpp>
#include <driftlock/harness/qa/slow_particles.hpp>

namespace driftlock::harness {

/// How a track's clusters are matched to particles.
enum class Matching : std::uint8_t { kPosition, kLabels };

struct Scores {
  ClusterQuality clusters;
  OverlapQuality overlaps;
  /// Each is there if the frame has such tracks.
  std::optional<TrackQuality> sector_tracks, tracks;
  /// Of the frame's merged tracks, if any of them could be measured.
  std::optional<Pulls> pulls;
  /// They are empty unless plots were asked for.
  Plots cluster_plots, sector_track_plots, track_plots;

  Matching matching = Matching::kPosition;
  /// The tracks once more, if they were matched by position and their clusters have truth labels.
  std::optional<TrackQuality> sector_tracks_by_labels, tracks_by_labels;
  /// Of `tracks`.
  std::optional<SlowParticleQuality> slow_particles;
  /// Each is there if the frame's own merged tracks were scored.
  std::optional<LegQuality> legs;
  std::optional<Chi2Quality> chi2;
  std::optional<DedxQuality> dedx;
  /// It is there if the frame has a stream that was made from its clusters.
  std::optional<RejectionQuality> rejection;
  /// Why the frame's stream could not be scored, if that is so.
  std::string stream_fault;
};

struct ScoreOptions {
  bool plots = false;
  /// Another program's tracks on the frame's clusters, to be scored in place of the frame's own.
  /// They count as sector tracks if they name their sectors, and they have no pulls.
  std::optional<TrackSummary> other_tracks;
  /// The clusters' own figures, and those of the stream, always go by position.
  Matching matching = Matching::kPosition;
};

/// Throws InputError unless the clusters have labels, which all name particles of the truth.
void require_labels(const Clusters& clusters, const Truth& truth);

/// Scores the frame's clusters and tracks against its truth. The true paths are taken to bend in
/// the field of the frame's conditions. Throws InputError if it has no clusters or no truth,
/// or if it lacks the labels that `options` asks for.
Scores score(const Frame& frame, const ScoreOptions& options = {});

}  // namespace driftlock::harness
