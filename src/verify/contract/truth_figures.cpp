// Measures both sides' clusters or tracks against the truth, with the matching of docs/quality.md.

#include "src/verify/contract/contract.hpp"

#include <driftlock/harness/qa/quality.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace driftlock::verify {
namespace {

struct Share {
  std::size_t part, whole;

  [[nodiscard]] double value() const {
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
  }
};

void add_share(const std::string& table, const char* name, Figure::Kind kind, Share reference,
               Share own, double margin, Comparison& comparison) {
  // Without an efficiency, a stage that gives next to nothing would pass.
  const bool is_telling = kind == Figure::Kind::kGoodShare ? reference.part > 0 : own.whole > 0;
  if (!is_telling && kind == Figure::Kind::kGoodShare) {
    comparison.is_empty = true;
    comparison.note = "the reference finds nothing that an efficiency could be measured on";
  }
  if (!is_telling) return;
  comparison.figures.push_back({table, name, kind, reference.value(), own.value(),
                                std::max(reference.whole, own.whole), margin});
}

struct MatchedClusters {
  explicit MatchedClusters(const Frame& frame)
      : clusters(frame.clusters->host()),
        matches(harness::match_clusters_to_truth(clusters, frame.truth->host(),
                                                 frame.conditions.detector())) {}

  [[nodiscard]] Share efficiency() const {
    return {matches.crossings_with_cluster, matches.closest.size()};
  }
  [[nodiscard]] Share fakes() const {
    Share share{0, clusters.size()};
    for (ClusterId id = 0; id < clusters.size(); ++id)
      share.part += matches.particles[id].empty() ? 1 : 0;
    return share;
  }
  /// Those that match a crossing, but are the closest to none.
  [[nodiscard]] Share clones() const {
    std::vector<bool> is_closest(clusters.size());
    for (const ClusterId id : matches.closest) {
      if (id != kNoIndex) is_closest[id] = true;
    }
    const auto others =
        static_cast<std::size_t>(std::count(is_closest.begin(), is_closest.end(), false));
    return {others - fakes().part, clusters.size()};
  }

  const Clusters& clusters;
  harness::ClusterTruth matches;
};

void add_cluster_figures(const Answer& reference, const Answer& own, const Margins& margins,
                         Comparison& comparison) {
  using enum Figure::Kind;
  const MatchedClusters a(reference.frame), b(own.frame);
  comparison.tables.push_back({"clusters", b.clusters.size()});
  add_share("clusters", "efficiency", kGoodShare, a.efficiency(), b.efficiency(),
            margins.efficiency, comparison);
  add_share("clusters", "clones", kBadShare, a.clones(), b.clones(), margins.clones, comparison);
  add_share("clusters", "fakes", kBadShare, a.fakes(), b.fakes(), margins.fakes, comparison);

  // The rest is taken from the crossings that both have found, so that leaving out the hard ones
  // flatters neither.
  std::vector<std::uint32_t> both;
  const HostArray<Crossing>& crossings = own.frame.truth->host().crossings;
  for (std::uint32_t i = 0; i < crossings.size(); ++i) {
    if (a.matches.closest[i] != kNoIndex && b.matches.closest[i] != kNoIndex) both.push_back(i);
  }
  if (both.empty()) return;
  const auto closest = [](const MatchedClusters& side, std::uint32_t i) -> const Cluster& {
    return side.clusters.records[side.matches.closest[i]];
  };
  const auto mean_over_both = [&](auto distance) {
    double sum = 0;
    for (const std::uint32_t i : both) sum += distance(i);
    return sum / static_cast<double>(both.size());
  };
  const auto add_resolution = [&](const char* name, auto measured, float Crossing::*truth) {
    const auto of = [&](const MatchedClusters& side) {
      return mean_over_both([&](std::uint32_t i) {
        return std::fabs(double{std::invoke(measured, closest(side, i))} - crossings[i].*truth);
      });
    };
    comparison.figures.push_back(
        {"clusters", name, kSize, of(a), of(b), both.size(), margins.resolution});
  };
  add_resolution("pad resolution", &Cluster::pad, &Crossing::pad);
  add_resolution("time resolution", &Cluster::time_bin, &Crossing::time_bin);
  const auto add_charge = [&](const std::string& name, std::uint16_t Cluster::*charge) {
    if (own.lacking.contains("clusters/" + name) || reference.lacking.contains("clusters/" + name))
      return comparison.left_out.push_back("the clusters' " + name + ", which is not written");
    const double distance = mean_over_both([&](std::uint32_t i) {
      const double wanted = closest(a, i).*charge;
      return std::min(std::fabs(closest(b, i).*charge - wanted) / std::max(wanted, 1.0), 1.0);
    });
    comparison.figures.push_back(
        {"clusters", "charge, " + name, kBadShare, 0, distance, both.size(), margins.charge});
  };
  add_charge("qmax", &Cluster::qmax);
  add_charge("qtot", &Cluster::qtot);
  comparison.left_out.emplace_back(
      "the clusters' widths, flags and labels, which the contract does not measure");
}

struct ScoredTracks {
  ScoredTracks(Stage stage, const Frame& frame)
      : truth(frame.truth->host()),
        matches(harness::match_clusters_to_truth(frame.clusters->host(), truth,
                                                 frame.conditions.detector())),
        tracks(stage == Stage::kTracking ? harness::summary_of(frame.sector_tracks->host())
                                         : harness::summary_of(frame.tracks->host())),
        quality(harness::score_tracks(tracks, truth, matches, frame.conditions.detector())) {}

  [[nodiscard]] Share efficiency() const { return {quality.found, quality.findable}; }
  [[nodiscard]] Share fakes() const { return {quality.fakes, quality.counted}; }
  /// A particle that crosses into another sector rightly has a sector track in each.
  [[nodiscard]] Share clones() const {
    return {quality.clones_within_sector.value_or(quality.clones), quality.good_of_findable};
  }
  /// The mean share of a findable particle's rows in which one of its tracks has a cluster of it.
  [[nodiscard]] double coverage() const {
    std::map<std::uint32_t, std::set<ClusterId>> clusters_of;
    for (const auto& [track, particle, is_good] : quality.owners) {
      if (!is_good || !harness::is_findable(truth.particles[particle], quality.cuts)) continue;
      for (const ClusterId id : tracks.clusters[track]) {
        if (std::ranges::binary_search(matches.particles[id], particle))
          clusters_of[particle].insert(id);
      }
    }
    double sum = 0;
    for (const auto& [particle, ids] : clusters_of)
      sum += std::min(1.0, Share{ids.size(), truth.particles[particle].rows_crossed}.value());
    return sum / static_cast<double>(quality.findable);
  }

  /// The resolution is the width of the core, and does not see these.
  [[nodiscard]] Share outliers() const {
    constexpr double kFarOff = 0.25;  // Of the particle's q/pT.
    Share share{0, quality.measured.size()};
    for (const auto& [track, particle] : quality.measured) {
      const double residual =
          harness::relative_residual(tracks.q_over_pt[track], truth.particles[particle]);
      share.part += std::fabs(residual) > kFarOff ? 1 : 0;
    }
    return share;
  }

  const Truth& truth;
  harness::ClusterTruth matches;
  TrackSummary tracks;
  harness::TrackQuality quality;
};

void add_track_figures(Stage stage, const Answer& reference, const Answer& own,
                       const Margins& margins, Comparison& comparison) {
  using enum Figure::Kind;
  const std::string table = stage == Stage::kTracking ? "sector_tracks" : "tracks";
  const ScoredTracks a(stage, reference.frame), b(stage, own.frame);
  comparison.tables.push_back({table, b.quality.tracks});
  add_share(table, "efficiency", kGoodShare, a.efficiency(), b.efficiency(), margins.efficiency,
            comparison);
  if (a.quality.found > 0) {
    comparison.figures.push_back({table, "coverage", kGoodShare, a.coverage(), b.coverage(),
                                  a.quality.findable, margins.coverage});
  }
  add_share(table, "clones", kBadShare, a.clones(), b.clones(), margins.clones, comparison);
  add_share(table, "fakes", kBadShare, a.fakes(), b.fakes(), margins.fakes, comparison);

  comparison.left_out.emplace_back(
      fmt::format("tracks of fewer than {} clusters, and particles that do not count as findable",
                  a.quality.cuts.counted_clusters));
  const std::string column = table + "/q_over_pt";
  if (own.lacking.contains(column) || reference.lacking.contains(column)) {
    comparison.left_out.emplace_back("the tracks' parameters, as q_over_pt is not written");
    return;
  }
  comparison.left_out.emplace_back(
      "the tracks' columns but q_over_pt and clusters, which the contract does not measure");
  // Without a field, there is no momentum to be measured.
  if (own.frame.conditions.settings.run.bz == 0 || !a.quality.q_over_pt) return;
  if (!b.quality.q_over_pt) {
    comparison.left_out.emplace_back(
        "the resolution of q/pT, in frames without a track that is long enough");
    return;
  }
  comparison.figures.push_back({table, "q/pT resolution", kSize, a.quality.q_over_pt->half_width,
                                b.quality.q_over_pt->half_width, a.quality.measured.size(),
                                margins.resolution});
  add_share(table, "q/pT outliers", kBadShare, a.outliers(), b.outliers(), margins.outliers,
            comparison);
}

}  // namespace

void add_truth_figures(Stage stage, const Answer& reference, const Answer& own,
                       const Margins& margins, Comparison& comparison) {
  if (stage == Stage::kClustering) return add_cluster_figures(reference, own, margins, comparison);
  add_track_figures(stage, reference, own, margins, comparison);
}

}  // namespace driftlock::verify
