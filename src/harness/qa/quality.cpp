#include <driftlock/harness/qa/quality.hpp>

#include "src/harness/qa/crossing_matches.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace driftlock::harness {
namespace {

constexpr float kFindablePtGev = 0.2F;
/// In a shorter track, a single wrong cluster would already make a fake.
constexpr std::uint32_t kLeastRowCut = 10;

/// Interpolates between the values, which it reorders.
double percentile(std::vector<double>& values, double percent) {
  const double position = percent / 100 * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(position);
  std::nth_element(values.begin(), below, values.end());
  const double above =
      below + 1 < values.end() ? *std::min_element(below + 1, values.end()) : *below;
  return *below + (position - std::floor(position)) * (above - *below);
}

std::optional<Resolution> resolution_of(std::vector<double> residuals) {
  const auto is_sound = [](double value) { return std::isfinite(value); };
  if (residuals.empty() || !std::ranges::all_of(residuals, is_sound)) return std::nullopt;
  const double median = percentile(residuals, 50);
  return Resolution{
      median, std::hypot((percentile(residuals, 84) - percentile(residuals, 16)) / 2, median)};
}

}  // namespace

RowCuts row_cuts_of(const Detector& detector) {
  RowCuts cuts;
  for (std::uint32_t* const cut : {&cuts.counted_clusters, &cuts.resolution_clusters,
                                   &cuts.findable_crossings, &cuts.slow_particle_crossings})
    *cut = detector.scaled_rows(*cut, kLeastRowCut);
  return cuts;
}

bool is_long_primary(const Particle& particle, const RowCuts& cuts) {
  return particle.primary != 0 && particle.rows_crossed >= cuts.findable_crossings;
}

bool is_findable(const Particle& particle, const RowCuts& cuts) {
  return particle.pt_gev > kFindablePtGev && is_long_primary(particle, cuts);
}

double relative_residual(float q_over_pt, const Particle& particle) {
  return double{q_over_pt} * particle.in_gas().pt_gev / particle.charge - 1;
}

ClusterTruth match_clusters_to_truth(const Clusters& clusters, const Truth& truth,
                                     const Detector& detector) {
  ClusterTruth result{.closest = HostArray<ClusterId>(truth.crossings.size(), kNoIndex)};
  result.particles.start.assign(clusters.size() + std::size_t{1}, 0);
  // Row by row, so that the clusters are in the cache.
  const Lists rows = crossings_by_row(truth);
  HostArray<Crossing> crossings;
  std::vector<std::pair<ClusterId, std::uint32_t>> pairs;
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    crossings.clear();
    pairs.clear();
    for (const std::uint32_t index : rows[row]) crossings.push_back(truth.crossings[index]);
    for (std::size_t i = 0; i < crossings.size(); ++i) {
      const Cluster* const closest =
          visit_matches(crossings[i], clusters, detector, [&](const Cluster& c) {
            pairs.emplace_back(&c - clusters.records.data(), crossings[i].particle);
          });
      if (closest == nullptr) continue;
      result.closest[rows[row][i]] = closest - clusters.records.data();
      ++result.crossings_with_cluster;
    }
    std::sort(pairs.begin(), pairs.end());
    pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
    for (const auto& [cluster, particle] : pairs) {
      ++result.particles.start[cluster];
      result.particles.value.push_back(particle);
    }
  }
  counts_to_starts(result.particles.start);
  return result;
}

const Cluster* cluster_at(const Crossing& crossing, const Clusters& clusters,
                          const Detector& detector) {
  return visit_matches(crossing, clusters, detector, [](const Cluster& /*match*/) {});
}

Ownership ownership_of(std::uint32_t track, ConstSpan<ClusterId> clusters, const Lists& particles) {
  std::map<std::uint32_t, std::size_t> votes;
  for (const ClusterId id : clusters) {
    for (const std::uint32_t particle : particles[id]) ++votes[particle];
  }
  const auto best = std::max_element(
      votes.begin(), votes.end(), [](const auto& a, const auto& b) { return a.second < b.second; });
  if (best == votes.end()) return {track, kNoIndex, false};
  return {track, best->first, 10 * best->second >= 9 * clusters.size()};
}

ClusterQuality score_clusters(const Clusters& clusters, const Truth& truth,
                              const ClusterTruth& matches) {
  ClusterQuality quality{clusters.size(), 0, truth.crossings.size(),
                         matches.crossings_with_cluster};
  if (clusters.size() == 0) return quality;
  std::vector<double> peaks;
  for (ClusterId id = 0; id < clusters.size(); ++id) {
    quality.clusters_with_particle += matches.particles[id].empty() ? 0 : 1;
    quality.qmax_mean += peaks.emplace_back(clusters.records[id].qmax);
    quality.qtot_mean += clusters.records[id].qtot;
  }
  quality.qmax_mean /= clusters.size();
  quality.qtot_mean /= clusters.size();
  quality.qmax_median = percentile(peaks, 50);
  return quality;
}

OverlapQuality score_overlaps(const Clusters& clusters, const Truth& truth,
                              const RowCrossings& crossings, const Detector& detector) {
  const RowCuts cuts = row_cuts_of(crossings.detector());
  std::size_t overlapped = 0;
  std::vector<double> pad, time;
  const Lists rows = crossings_by_row(truth);
  for (const std::uint32_t index : rows.value) {
    if (!crossings.is_overlapped_at(index)) continue;
    const Crossing& crossing = truth.crossings[index];
    if (!is_findable(truth.particles[crossing.particle], cuts)) continue;
    ++overlapped;
    if (const Cluster* const cluster = cluster_at(crossing, clusters, detector)) {
      pad.push_back(cluster->pad() - crossing.pad);
      time.push_back(cluster->time_bin() - crossing.time_bin);
    }
  }
  return {overlapped, pad.size(), resolution_of(pad), resolution_of(time)};
}

TrackQuality score_tracks(const TrackSummary& tracks, const Truth& truth,
                          const ClusterTruth& matches, const Detector& detector) {
  const RowCuts cuts = row_cuts_of(detector);
  TrackQuality quality{.generated = truth.particles.size(),
                       .tracks = tracks.q_over_pt.size(),
                       .cuts = cuts,
                       .shape = detector};
  for (const Particle& particle : truth.particles) {
    quality.above_pt_cut += particle.pt_gev > kFindablePtGev ? 1 : 0;
    quality.findable += is_findable(particle, cuts) ? 1 : 0;
  }

  std::set<std::uint32_t> owners;
  std::set<std::pair<std::uint32_t, std::uint8_t>> owners_by_sector;
  std::vector<double> residuals;
  for (std::size_t i = 0; i < quality.tracks; ++i) {
    if (tracks.clusters[i].size() < cuts.counted_clusters) continue;
    ++quality.counted;
    const Ownership ownership = ownership_of(i, tracks.clusters[i], matches.particles);
    quality.owners.push_back(ownership);
    const auto owner = ownership.good ? std::optional(ownership.particle) : std::nullopt;
    if (!owner) ++quality.fakes;
    if (!owner || !is_findable(truth.particles[*owner], cuts)) continue;
    ++quality.good_of_findable;
    owners.insert(*owner);
    if (!tracks.sector.empty()) owners_by_sector.emplace(*owner, tracks.sector[i]);
    const Particle& particle = truth.particles[*owner];
    if (tracks.clusters[i].size() >= cuts.resolution_clusters && particle.charge != 0) {
      residuals.push_back(relative_residual(tracks.q_over_pt[i], particle));
      quality.measured.emplace_back(i, *owner);
    }
  }
  quality.found = owners.size();
  quality.clones = quality.good_of_findable - owners.size();
  if (tracks.sector.size() == quality.tracks) {
    quality.clones_within_sector = quality.good_of_findable - owners_by_sector.size();
  }
  quality.q_over_pt = resolution_of(std::move(residuals));
  return quality;
}

TrackSummary summary_of(const SectorTracks& tracks) {
  TrackSummary summary{{}, tracks.clusters, {}};
  for (std::uint32_t i = 0; i < tracks.size(); ++i) {
    summary.q_over_pt.push_back(tracks.records[i].state.q_over_pt);
    summary.sector.push_back(group_of(tracks.sector_start, i));
  }
  return summary;
}

TrackSummary summary_of(const MergedTracks& tracks) {
  TrackSummary summary{{}, tracks.clusters, {}};
  for (const MergedTrack& track : tracks.records) {
    summary.q_over_pt.push_back(track.state.q_over_pt);
  }
  return summary;
}

}  // namespace driftlock::harness
