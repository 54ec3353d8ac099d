#include <driftlock/harness/quality.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace driftlock::harness {
namespace {

constexpr std::size_t kCountedClusters = 20;
constexpr std::size_t kResolutionClusters = 70;
constexpr float kFindablePtGev = 0.2F;
constexpr std::uint32_t kFindableRows = 70;

/// Interpolates between the sorted values.
double percentile(const std::vector<double>& sorted, double percent) {
  const double position = percent / 100 * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const std::size_t above = std::min(below + 1, sorted.size() - 1);
  return sorted[below] + (position - std::floor(position)) * (sorted[above] - sorted[below]);
}

std::optional<Resolution> resolution_of(std::vector<double> residuals) {
  const auto is_sound = [](double value) { return std::isfinite(value); };
  if (residuals.empty() || !std::ranges::all_of(residuals, is_sound)) return std::nullopt;
  std::sort(residuals.begin(), residuals.end());
  const double median = percentile(residuals, 50);
  return Resolution{
      median, std::hypot((percentile(residuals, 84) - percentile(residuals, 16)) / 2, median)};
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

}  // namespace

bool is_long_primary(const Particle& particle) {
  return particle.primary != 0 && particle.rows_crossed >= kFindableRows;
}

bool is_findable(const Particle& particle) {
  return particle.pt_gev > kFindablePtGev && is_long_primary(particle);
}

double relative_residual(float q_over_pt, const Particle& particle) {
  return double{q_over_pt} * particle.in_gas().pt_gev / particle.charge - 1;
}

ClusterTruth match_clusters_to_truth(const Clusters& clusters, const Truth& truth) {
  ClusterTruth result;
  std::vector<std::pair<ClusterId, std::uint32_t>> pairs;
  for (const Crossing& crossing : truth.crossings) {
    const ConstSpan<Cluster> row = clusters.row(crossing.sector * kRows + crossing.row);
    const std::size_t before = pairs.size();
    const Cluster* next = std::partition_point(row.begin(), row.end(), [&](const Cluster& c) {
      return c.time_bin() < crossing.time_bin - kMatchTimeBins;
    });
    for (; next != row.end() && next->time_bin() <= crossing.time_bin + kMatchTimeBins; ++next) {
      if (std::fabs(double{next->pad()} - crossing.pad) > kMatchPads) continue;
      pairs.emplace_back(next - clusters.records.data(), crossing.particle);
    }
    result.crossings_with_cluster += pairs.size() > before ? 1 : 0;
  }
  std::sort(pairs.begin(), pairs.end());
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());

  result.particles.start.assign(clusters.size() + std::size_t{1}, 0);
  for (const auto& [cluster, particle] : pairs) {
    ++result.particles.start[cluster];
    result.particles.value.push_back(particle);
  }
  counts_to_starts(result.particles.start);
  return result;
}

const Cluster* cluster_at(const Crossing& crossing, const Clusters& clusters) {
  const ConstSpan<Cluster> row = clusters.row(crossing.sector * kRows + crossing.row);
  const Cluster* next = std::partition_point(row.begin(), row.end(), [&](const Cluster& c) {
    return c.time_bin() < crossing.time_bin - kMatchTimeBins;
  });
  const Cluster* closest = nullptr;
  double least = HUGE_VAL;
  for (; next != row.end() && next->time_bin() <= crossing.time_bin + kMatchTimeBins; ++next) {
    const double pads = double{next->pad()} - crossing.pad;
    const double distance = std::hypot(pads, double{next->time_bin()} - crossing.time_bin);
    if (std::fabs(pads) > kMatchPads || distance >= least) continue;
    closest = next;
    least = distance;
  }
  return closest;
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
  std::sort(peaks.begin(), peaks.end());
  quality.qmax_mean /= clusters.size();
  quality.qtot_mean /= clusters.size();
  quality.qmax_median = percentile(peaks, 50);
  return quality;
}

OverlapQuality score_overlaps(const Clusters& clusters, const Truth& truth,
                              const RowCrossings& crossings) {
  std::size_t overlapped = 0;
  std::vector<double> pad, time;
  for (const Crossing& crossing : truth.crossings) {
    if (!is_findable(truth.particles[crossing.particle]) || !crossings.is_overlapped(crossing))
      continue;
    ++overlapped;
    if (const Cluster* const cluster = cluster_at(crossing, clusters)) {
      pad.push_back(cluster->pad() - crossing.pad);
      time.push_back(cluster->time_bin() - crossing.time_bin);
    }
  }
  return {overlapped, pad.size(), resolution_of(pad), resolution_of(time)};
}

TrackQuality score_tracks(const io::TrackSummary& tracks, const Truth& truth,
                          const ClusterTruth& matches) {
  TrackQuality quality{.generated = truth.particles.size(), .tracks = tracks.q_over_pt.size()};
  for (const Particle& particle : truth.particles) {
    quality.above_pt_cut += particle.pt_gev > kFindablePtGev ? 1 : 0;
    quality.findable += is_findable(particle) ? 1 : 0;
  }

  std::set<std::uint32_t> owners;
  std::set<std::pair<std::uint32_t, std::uint8_t>> owners_by_sector;
  std::vector<double> residuals;
  for (std::size_t i = 0; i < quality.tracks; ++i) {
    if (tracks.clusters[i].size() < kCountedClusters) continue;
    ++quality.counted;
    const Ownership ownership = ownership_of(i, tracks.clusters[i], matches.particles);
    quality.owners.push_back(ownership);
    const auto owner = ownership.good ? std::optional(ownership.particle) : std::nullopt;
    if (!owner) ++quality.fakes;
    if (!owner || !is_findable(truth.particles[*owner])) continue;
    ++quality.good_of_findable;
    owners.insert(*owner);
    if (!tracks.sector.empty()) owners_by_sector.emplace(*owner, tracks.sector[i]);
    const Particle& particle = truth.particles[*owner];
    if (tracks.clusters[i].size() >= kResolutionClusters && particle.charge != 0) {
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

io::TrackSummary summary_of(const SectorTracks& tracks) {
  io::TrackSummary summary{{}, tracks.clusters, {}};
  for (std::uint32_t i = 0; i < tracks.size(); ++i) {
    summary.q_over_pt.push_back(tracks.records[i].state.q_over_pt);
    summary.sector.push_back(group_of(tracks.sector_start, i));
  }
  return summary;
}

io::TrackSummary summary_of(const MergedTracks& tracks) {
  io::TrackSummary summary{{}, tracks.clusters, {}};
  for (const MergedTrack& track : tracks.records) {
    summary.q_over_pt.push_back(track.state.q_over_pt);
  }
  return summary;
}

}  // namespace driftlock::harness
