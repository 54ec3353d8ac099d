#pragma once

// All the scores of one frame, as both `driftlock qa` and reco::Context give them. docs/quality.md
// defines the figures, and docs/qa.md lists the plots.

#include <driftlock/harness/qa/plots.hpp>

namespace driftlock::harness {

struct Scores {
  ClusterQuality clusters;
  OverlapQuality overlaps;
  /// Each is there if the frame has such tracks.
  std::optional<TrackQuality> sector_tracks, tracks;
  /// Of the frame's merged tracks, if any of them could be measured.
  std::optional<Pulls> pulls;
  /// They are empty unless plots were asked for.
  Plots cluster_plots, sector_track_plots, track_plots;
};

struct ScoreOptions {
  bool plots = false;
  /// Another program's tracks on the frame's clusters, to be scored in place of the frame's own.
  /// They count as sector tracks if they name their sectors, and they have no pulls.
  std::optional<TrackSummary> other_tracks;
};

/// Scores the frame's clusters and tracks against its truth. The true paths are taken to bend in
/// the field of the frame's conditions. Throws InputError if it has no clusters or no truth.
Scores score(const Frame& frame, const ScoreOptions& options = {});

}  // namespace driftlock::harness
