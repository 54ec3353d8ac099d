#include <driftlock/harness/qa/score.hpp>

#include <driftlock/base/errors.hpp>

namespace driftlock::harness {

Scores score(const Frame& frame, const ScoreOptions& options) {
  if (!frame.clusters || !frame.truth)
    throw InputError("a frame needs clusters and truth to be scored");
  const Clusters& clusters = frame.clusters->host();
  const Truth& truth = frame.truth->host();
  const ClusterTruth matches = match_clusters_to_truth(clusters, truth);
  const RowCrossings crossings(truth);

  Scores scores{.clusters = score_clusters(clusters, truth, matches),
                .overlaps = score_overlaps(clusters, truth, crossings)};
  if (options.plots) {
    scores.cluster_plots = plot_clusters(clusters, truth, matches);
    scores.cluster_plots.add(plot_clusters_by_occupancy(clusters, truth, matches, crossings));
  }

  const auto add_tracks = [&](const TrackSummary& summary, bool by_sector) {
    TrackQuality quality = score_tracks(summary, truth, matches);
    if (options.plots) {
      Plots& plots = by_sector ? scores.sector_track_plots : scores.track_plots;
      plots = plot_tracks(summary, quality, truth);
      plots.curves.push_back(plot_efficiency_by_occupancy(quality, truth, crossings));
    }
    (by_sector ? scores.sector_tracks : scores.tracks) = std::move(quality);
  };
  if (const auto& other = options.other_tracks) {
    add_tracks(*other, /*by_sector=*/other->sector.size() == other->q_over_pt.size());
    return scores;
  }
  if (frame.sector_tracks) add_tracks(summary_of(frame.sector_tracks->host()), /*by_sector=*/true);
  if (frame.tracks) {
    const MergedTracks& merged = frame.tracks->host();
    const RunSettings& run = frame.conditions.settings.run;
    add_tracks(summary_of(merged), /*by_sector=*/false);
    scores.pulls = score_pulls(merged, *scores.tracks, truth, run);
    if (options.plots)
      scores.track_plots.add(plot_fits(merged, *scores.tracks, truth, matches, run));
  }
  return scores;
}

}  // namespace driftlock::harness
