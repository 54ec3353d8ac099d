#include <driftlock/harness/qa/score.hpp>

#include <driftlock/base/errors.hpp>
#include "src/harness/decoded_clusters.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace driftlock::harness {
namespace {

/// Why the clusters' labels cannot match them to this truth. It is empty if they can.
std::string fault_of_labels(const Clusters& clusters, const Truth& truth) {
  if (!clusters.labels.present())
    return "the clusters have no truth labels; run reco with --set cluster.labels=true";
  for (ClusterId id = 0; id < clusters.size(); ++id) {
    for (const std::uint32_t label : clusters.labels[id]) {
      if (label < truth.particles.size()) continue;
      return fmt::format("cluster {} has the label {}, but the truth has only {} particles", id,
                         label, truth.particles.size());
    }
  }
  return {};
}

ClusterTruth matches_by_labels(const Clusters& clusters) {
  ClusterTruth matches;
  std::vector<std::uint32_t> particles;
  for (ClusterId id = 0; id < clusters.size(); ++id) {
    particles.assign(clusters.labels[id].begin(), clusters.labels[id].end());
    std::ranges::sort(particles);
    particles.erase(std::unique(particles.begin(), particles.end()), particles.end());
    matches.particles.push_back(particles);
  }
  return matches;
}

/// Asks the stream itself, and not the rule of rejection, so that any program's stream is judged by
/// what it holds.
void score_stream(Frame frame, bool with_plots, Scores& scores) {
  if (!frame.compressed || frame.decompressed) return;
  frame.tracks.reset();
  HostArray<ClusterId> kept;
  try {
    kept = *decoded_clusters_of(frame).original;
  } catch (const InputError& error) {
    scores.stream_fault = error.what();
    return;
  }
  scores.rejection =
      score_rejection(frame.clusters->host(), kept, frame.truth->host(),
                      with_plots ? &scores.cluster_plots : nullptr, frame.conditions.detector());
}

/// Adds the scores of each kind of track to `scores`.
struct TrackScorer {
  const Truth& truth;
  const RowCrossings& crossings;
  const ClusterTruth& matches;
  const ClusterTruth* second_matches;  ///< By labels, or null.
  bool with_plots;
  Scores& scores;

  [[nodiscard]] Plots* track_plots() const { return with_plots ? &scores.track_plots : nullptr; }

  void add_tracks(const TrackSummary& summary, bool by_sector) const {
    TrackQuality quality = score_tracks(summary, truth, matches, crossings.detector());
    if (with_plots) {
      Plots& plots = by_sector ? scores.sector_track_plots : scores.track_plots;
      plots = plot_tracks(summary, quality, truth);
      plots.curves.push_back(plot_efficiency_by_occupancy(quality, truth, crossings));
    }
    if (second_matches != nullptr) {
      (by_sector ? scores.sector_tracks_by_labels : scores.tracks_by_labels) =
          score_tracks(summary, truth, *second_matches, crossings.detector());
    }
    if (!by_sector) scores.slow_particles = score_slow_particles(quality, truth, track_plots());
    (by_sector ? scores.sector_tracks : scores.tracks) = std::move(quality);
  }

  void add_merged(const MergedTracks& merged, const RunSettings& run) const {
    add_tracks(summary_of(merged), /*by_sector=*/false);
    const TrackQuality& quality = *scores.tracks;
    scores.pulls = score_pulls(merged, quality, truth, run, crossings.detector());
    if (with_plots)
      scores.track_plots.add(plot_fits(merged, quality, truth, matches, run, crossings.detector()));
    scores.legs = score_legs(merged, truth, matches, track_plots());
    scores.chi2 = score_chi2(merged, quality, track_plots());
    scores.dedx = score_dedx(merged, quality, truth, track_plots());
  }
};

void score_against_crossings(const Frame& frame, const ScoreOptions& options, bool has_labels,
                             Scores& scores) {
  const Clusters& clusters = frame.clusters->host();
  const Truth& truth = frame.truth->host();
  const Detector detector = frame.conditions.detector();
  const ClusterTruth by_position = match_clusters_to_truth(clusters, truth, detector);
  const RowCrossings crossings(truth, detector);
  scores.clusters = score_clusters(clusters, truth, by_position);
  scores.overlaps = score_overlaps(clusters, truth, crossings, detector);
  if (options.plots) {
    scores.cluster_plots = plot_clusters(clusters, truth, by_position, crossings.detector());
    scores.cluster_plots.add(plot_clusters_by_occupancy(clusters, truth, by_position, crossings));
  }

  const ClusterTruth by_labels = has_labels ? matches_by_labels(clusters) : ClusterTruth();
  const bool labels_decide = options.matching == Matching::kLabels;
  const TrackScorer scorer{truth,
                           crossings,
                           labels_decide ? by_labels : by_position,
                           has_labels && !labels_decide ? &by_labels : nullptr,
                           options.plots,
                           scores};
  if (const auto& other = options.other_tracks) {
    scorer.add_tracks(*other, /*by_sector=*/other->sector.size() == other->q_over_pt.size());
    return;
  }
  if (frame.sector_tracks)
    scorer.add_tracks(summary_of(frame.sector_tracks->host()), /*by_sector=*/true);
  if (frame.tracks) scorer.add_merged(frame.tracks->host(), frame.conditions.settings.run);
}

}  // namespace

void require_labels(const Clusters& clusters, const Truth& truth) {
  if (const std::string fault = fault_of_labels(clusters, truth); !fault.empty())
    throw InputError("tracks cannot be matched by labels, as " + fault);
}

Scores score(const Frame& frame, const ScoreOptions& options) {
  if (!frame.clusters || !frame.truth)
    throw InputError("a frame needs clusters and truth to be scored");
  const Clusters& clusters = frame.clusters->host();
  const Truth& truth = frame.truth->host();
  if (options.matching == Matching::kLabels) require_labels(clusters, truth);
  Scores scores{.matching = options.matching};
  score_against_crossings(frame, options, /*has_labels=*/fault_of_labels(clusters, truth).empty(),
                          scores);
  // The stream of the clusters' file owes nothing to another program's tracks.
  if (!options.other_tracks) score_stream(frame, options.plots, scores);
  return scores;
}

}  // namespace driftlock::harness
