#include <driftlock/core/tracks.hpp>

#include <driftlock/base/errors.hpp>

#include <fmt/core.h>

namespace driftlock {

void check_layout(const SectorTracks& tracks) {
  check_starts("the tracks' sector index", tracks.sector_start, kSectors, tracks.size());
  check_starts("the tracks' cluster index", tracks.clusters.start, tracks.size(),
               tracks.clusters.value.size());
}

void validate(const SectorTracks& tracks, std::uint32_t cluster_count, const DetectorShape& shape) {
  check_layout(tracks);
  if (const std::uint32_t stray = tracks.sector_start[shape.sectors()]; stray < tracks.size()) {
    throw InputError(fmt::format("track {} lies in sector {}, but there are {}", stray,
                                 group_of(tracks.sector_start, stray), shape.sectors()));
  }
  for (std::uint32_t track = 0; track < tracks.size(); ++track) {
    for (const ClusterId id : tracks.clusters[track]) {
      if (id < cluster_count) continue;
      throw InputError(
          fmt::format("track {} names cluster {}, but there are {}", track, id, cluster_count));
    }
  }
}

void check_track_ids(ConstSpan<std::uint32_t> sector_start) {
  for (std::uint32_t sector = 0; sector < kSectors; ++sector) {
    const std::uint32_t count = sector_start[sector + 1] - sector_start[sector];
    if (count <= 1U << kTrackIdBits) continue;
    throw InputError(
        fmt::format("sector {} has {} tracks; the limit is {}", sector, count, 1U << kTrackIdBits));
  }
}

}  // namespace driftlock
