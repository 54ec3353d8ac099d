#include <driftlock/core/merged_tracks.hpp>

#include <driftlock/base/errors.hpp>

#include <fmt/core.h>

namespace driftlock {
namespace {

void require_below(const char* owner, std::size_t index, const char* what, std::uint32_t value,
                   std::size_t count) {
  if (value < count) return;
  throw InputError(
      fmt::format("{} {} names {} {}, but there are {}", owner, index, what, value, count));
}

}  // namespace

void check_layout(const MergedTracks& tracks) {
  check_starts("the merged tracks' cluster index", tracks.clusters.start, tracks.size(),
               tracks.clusters.value.size());
  check_starts("the merged tracks' index of rejected clusters", tracks.rejected.start,
               tracks.size(), tracks.rejected.value.size());
}

void validate(const MergedTracks& tracks, const DetectorShape& shape) {
  check_layout(tracks);
  HostArray<std::uint32_t> last_track(tracks.attachment.size(), kNoIndex);
  for (std::uint32_t i = 0; i < tracks.size(); ++i) {
    require_below("merged track", i, "sector", tracks.records[i].sector, shape.sectors());
    require_below("merged track", i, "primary leg", tracks.records[i].primary, tracks.size());
    for (const Lists* lists : {&tracks.clusters, &tracks.rejected}) {
      for (const ClusterId id : (*lists)[i]) {
        require_below("merged track", i, "cluster", id, tracks.attachment.size());
        if (std::exchange(last_track[id], i) == i) {
          throw InputError(fmt::format("merged track {} has cluster {} twice", i, id));
        }
      }
    }
  }
  for (std::size_t id = 0; id < tracks.attachment.size(); ++id) {
    if (tracks.attachment[id] == 0) continue;
    require_below("the attachment of cluster", id, "track", tracks.attachment[id] & kClaimTrackMask,
                  tracks.size());
  }
}

void check_track_count(std::size_t count) {
  if (count <= kClaimTrackMask) return;
  throw InputError(
      fmt::format("the frame has {} merged tracks; the limit is {}", count, kClaimTrackMask));
}

}  // namespace driftlock
