// The checks of what the substages of tracking hand to one another.

#include <driftlock/core/formulas/tracklet.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace driftlock {
namespace {

/// Checks the link in the direction `step`, which is in rows.
void validate_link(ClusterId id, std::uint32_t global_row, const HitLinks& links, int step,
                   const Clusters& clusters, const DetectorShape& shape) {
  const HostArray<ClusterId>& partners = step > 0 ? links.up : links.down;
  const HostArray<ClusterId>& back = step > 0 ? links.down : links.up;
  const ClusterId partner = partners[id];
  if (partner == kNoIndex) return;
  const auto chooses_partners = [&](std::uint32_t row) {
    return row >= kLinkRows && row < shape.rows - kLinkRows;
  };
  const std::uint32_t row = global_row % kRows;
  std::string fault;
  if (!chooses_partners(row) || !chooses_partners(row + step)) {
    fault = fmt::format("but links join only rows {} to {}", kLinkRows, shape.rows - kLinkRows - 1);
  } else if (partner < clusters.row_start[global_row + step] ||
             partner >= clusters.row_start[global_row + step + 1]) {
    fault = "which does not lie two rows from it in that direction";
  } else if (back[partner] != id) {
    fault = "which does not link back";
  }
  if (fault.empty()) return;
  throw InputError(fmt::format("cluster {} ({}) links {} to cluster {}, {}", id,
                               describe_row(global_row), step > 0 ? "up" : "down", partner, fault));
}

/// Returns the rows of the hits, of which there must be at least one.
std::vector<std::uint32_t> validated_rows(const TrackState& state, ConstSpan<ClusterId> hits,
                                          std::uint32_t sector, const Clusters& clusters,
                                          const DetectorShape& shape) {
  if (!formulas::is_sane(state, shape)) throw InputError("its state is not sane");
  if (hits.empty()) throw InputError("it has no cluster");
  std::vector<std::uint32_t> rows;
  for (const ClusterId id : hits) {
    if (id >= clusters.size())
      throw InputError(fmt::format("it names cluster {}, but there are {}", id, clusters.size()));
    const std::uint32_t row = group_of(clusters.row_start, id);
    if (row / kRows != sector || (!rows.empty() && row % kRows <= rows.back())) {
      throw InputError(fmt::format(
          "its clusters must lie in ascending rows of sector {}, but cluster {} lies in {}", sector,
          id, describe_row(row)));
    }
    rows.push_back(row % kRows);
  }
  return rows;
}

void validate_tracklet(const TrackletList& tracklets, std::uint32_t i, const Clusters& clusters,
                       const DetectorShape& shape) {
  const Tracklet& tracklet = tracklets.records[i];
  if (tracklet.start_hit >= clusters.size() ||
      (i > 0 && tracklet.start_hit <= tracklets.records[i - 1].start_hit)) {
    throw InputError(fmt::format("its start hit, {}, is out of order or not among the {} clusters",
                                 tracklet.start_hit, clusters.size()));
  }
  if (tracklet.hits != tracklets.clusters[i].size()) {
    throw InputError(fmt::format("it counts {} hits, and lists {}", tracklet.hits,
                                 tracklets.clusters[i].size()));
  }
  if (tracklet.hits == 0) {
    if (!tracklets.dead_rows[i].empty()) throw InputError("it is rejected, and lists dead rows");
    return;
  }
  if (tracklet.weight > static_cast<std::uint32_t>(formulas::kMaxTrackletWeight))
    throw InputError(fmt::format("its weight, {}, is above 2e9", tracklet.weight));
  const std::vector<std::uint32_t> rows =
      validated_rows(tracklet.state, tracklets.clusters[i],
                     group_of(clusters.row_start, tracklet.start_hit) / kRows, clusters, shape);
  std::uint32_t previous = rows.front();
  for (const std::uint32_t row : tracklets.dead_rows[i]) {
    if (row <= previous || row >= rows.back() || std::ranges::binary_search(rows, row)) {
      throw InputError(fmt::format(
          "its dead row {} is out of order, has a hit, or is not between its first and last hit",
          row));
    }
    previous = row;
  }
}

}  // namespace

HostArray<ClusterId> start_hits_of(const HitLinks& links) {
  HostArray<ClusterId> hits;
  for (ClusterId id = 0; id < links.size(); ++id) {
    if (links.down[id] == kNoIndex && links.up[id] != kNoIndex &&
        links.up[links.up[id]] != kNoIndex)
      hits.push_back(id);
  }
  return hits;
}

void check_layout(const HitLinks& links) {
  if (links.up.size() == links.down.size()) return;
  throw InputError(
      fmt::format("there are {} up links and {} down links", links.up.size(), links.down.size()));
}

void check_layout(const TrackletList& tracklets) {
  if (!tracklets.clusters.present() && !tracklets.dead_rows.present()) return;
  check_starts("the tracklets' cluster index", tracklets.clusters.start, tracklets.size(),
               tracklets.clusters.value.size());
  check_starts("the tracklets' index of dead rows", tracklets.dead_rows.start, tracklets.size(),
               tracklets.dead_rows.value.size());
}

void validate(const HitLinks& links, const Clusters& clusters, const DetectorShape& shape) {
  check_layout(links);
  if (links.size() != clusters.size()) {
    throw InputError(fmt::format("there are links for {} clusters, and {} clusters", links.size(),
                                 clusters.size()));
  }
  constexpr int kUp = kLinkRows;
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    for (ClusterId id = clusters.row_start[row]; id < clusters.row_start[row + 1]; ++id) {
      validate_link(id, row, links, kUp, clusters, shape);
      validate_link(id, row, links, -kUp, clusters, shape);
    }
  }
}

void validate(const TrackletList& tracklets, const Clusters& clusters, const DetectorShape& shape) {
  if (!tracklets.clusters.present()) throw InputError("the tracklets do not list their clusters");
  check_layout(tracklets);
  for (std::uint32_t i = 0; i < tracklets.size(); ++i)
    in_context(fmt::format("tracklet {}", i),
               [&] { validate_tracklet(tracklets, i, clusters, shape); });
}

void validate_local_tracks(const SectorTracks& tracks, const Clusters& clusters,
                           const DetectorShape& shape) {
  validate(tracks, clusters.size(), shape);
  check_track_ids(tracks.sector_start);
  for (std::uint32_t i = 0; i < tracks.size(); ++i) {
    in_context(fmt::format("local track {}", i), [&] {
      const SectorTrack& track = tracks.records[i];
      const std::uint32_t sector = group_of(tracks.sector_start, i);
      if (track.extrapolated != 0) throw InputError("it is marked as extrapolated");
      if (const std::uint32_t position = i - tracks.sector_start[sector]; track.id != position) {
        throw InputError(fmt::format("its id is {}, and not its position in sector {}, which is {}",
                                     track.id, sector, position));
      }
      validated_rows(track.state, tracks.clusters[i], sector, clusters, shape);
    });
  }
}

}  // namespace driftlock
