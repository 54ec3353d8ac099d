// What holds for the result of any right cluster finder, tracker or merger.

#include "src/verify/contract/contract.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace driftlock::verify {
namespace {

/// In pads and in time bins. The centre of a cluster lies well within this of one of its digits.
constexpr float kFarFromAnyDigit = 4;

bool has_digit_near(const Cluster& cluster, std::uint32_t row, const Digits& digits,
                    float time_shift) {
  const float reach = kFarFromAnyDigit + std::fabs(time_shift);
  const auto cells =
      ConstSpan<Cell>(digits.cell).slice(digits.row_start[row], digits.row_start[row + 1]);
  const auto time_of = [](Cell cell) { return static_cast<float>(time_bin_of(cell)); };
  for (const Cell* cell = std::ranges::lower_bound(cells, cluster.time_bin() - reach, {}, time_of);
       cell != cells.end() && time_of(*cell) <= cluster.time_bin() + reach; ++cell) {
    if (std::fabs(static_cast<float>(pad_of(*cell)) - cluster.pad()) <= kFarFromAnyDigit)
      return true;
  }
  return false;
}

void check_found_clusters(const Frame& frame) {
  const Clusters& clusters = frame.clusters->host();
  const Digits& digits = frame.digits->host();
  validate(clusters, frame.conditions.detector());
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    for (ClusterId id = clusters.row_start[row]; id < clusters.row_start[row + 1]; ++id) {
      const Cluster& cluster = clusters.records[id];
      const auto fail = [&](const std::string& how) {
        throw StageFault(
            how, fmt::format("cluster {} ({}) {}", id, place_of_cluster(clusters, id), how));
      };
      if (cluster.flags() >= 2 * kFlagSingle) fail("has flags that mean nothing");
      if (!has_digit_near(cluster, row, digits, frame.conditions.settings.cluster.time_shift))
        fail("lies where there is no digit");
    }
  }
}

[[noreturn]] void fail_track(std::uint32_t track, const std::string& how,
                             const std::string& detail = {}) {
  throw StageFault(how, fmt::format("track {} {}{}", track, how, detail));
}

void check_track(std::uint32_t track, const TrackState& state, ConstSpan<ClusterId> ids) {
  if (ids.empty()) fail_track(track, "has no clusters");
  for (std::size_t m = 0; m < kStateNames.size(); ++m) {
    if (!std::isfinite(state.*kStateMembers<float>[m]))
      fail_track(track, "has a value that is not finite", fmt::format(", in {}", kStateNames[m]));
  }
  if (std::fabs(state.sin_phi) > 1) fail_track(track, "has a sin_phi beyond 1");
}

void check_sector_tracks(const Frame& frame) {
  const Clusters& clusters = frame.clusters->host();
  const SectorTracks& tracks = frame.sector_tracks->host();
  validate(tracks, clusters.size(), frame.conditions.detector());
  for (std::uint32_t track = 0; track < tracks.size(); ++track) {
    check_track(track, tracks.records[track].state, tracks.clusters[track]);
    std::optional<std::uint32_t> row_before;
    for (const ClusterId id : tracks.clusters[track]) {
      const std::uint32_t row = group_of(clusters.row_start, id);
      const auto detail = [&] {
        return fmt::format(": cluster {} ({})", id, place_of_cluster(clusters, id));
      };
      if (row / kRows != group_of(tracks.sector_start, track)) {
        fail_track(track, "leaves its sector",
                   detail() + ". Whole tracks are the result of --stage tracking,merging");
      }
      if (row_before >= row) fail_track(track, "does not go outward row by row", detail());
      row_before = row;
    }
  }
}

void check_merged_tracks(const Frame& frame) {
  const MergedTracks& tracks = frame.tracks->host();
  validate(tracks, frame.conditions.detector());
  if (tracks.attachment.size() != frame.clusters->host().size())
    throw InputError("the merged tracks do not have a claim for each cluster");
  for (std::uint32_t track = 0; track < tracks.size(); ++track)
    check_track(track, tracks.records[track].state, tracks.clusters[track]);
}

}  // namespace

void check_invariants(Stage stage, const Answer& answer) {
  if (stage == Stage::kClustering) check_found_clusters(answer.frame);
  if (stage == Stage::kTracking) check_sector_tracks(answer.frame);
  if (stage == Stage::kMerging) check_merged_tracks(answer.frame);
}

}  // namespace driftlock::verify
