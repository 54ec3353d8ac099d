// Step 12 of docs/tracking.md: the tracks of each sector are written into its buffer.

#include <driftlock/core/formulas/tracklet.hpp>
#include "gpu/kernels/stages.hpp"
#include "gpu/primitives/search.hpp"

namespace driftlock::gpu {
namespace {

/// The bytes of a sector's buffer up to the track `end`.
__device__ std::uint64_t bytes_before(const TracksView& tracks, std::uint32_t sector,
                                      std::uint32_t end) {
  const std::uint32_t first = tracks.sector_start[sector];
  return sector_buffer_bytes(end - first,
                             tracks.clusters.start[end] - tracks.clusters.start[first]);
}

/// Gives the offset of each sector's buffer, and the size of them all.
__global__ void place_sectors(TracksView tracks, Span<std::uint64_t> offsets) {
  const std::size_t i = global_thread_index();
  if (i >= offsets.size()) return;
  std::uint64_t offset = 0;
  for (std::uint32_t sector = 0; sector < i; ++sector) {
    offset += round_up(bytes_before(tracks, sector, tracks.sector_start[sector + 1]),
                       kSectorBufferAlignment);
  }
  offsets[i] = offset;
}

/// Also zeroes the bytes between the buffers. The count of local tracks starts at 0, and
/// `write_records` adds to it.
__global__ void write_headers(TracksView tracks, ConstSpan<std::uint64_t> offsets,
                              Span<std::byte> bytes) {
  const std::size_t sector = global_thread_index();
  if (sector >= kSectors) return;
  const std::uint32_t first = tracks.sector_start[sector];
  const std::uint32_t last = tracks.sector_start[sector + 1];
  const std::uint64_t used = bytes_before(tracks, sector, last);
  *reinterpret_cast<SectorHeader*>(&bytes[offsets[sector]]) = {
      last - first, 0, tracks.clusters.start[last] - tracks.clusters.start[first], 0, used};
  for (std::uint64_t i = offsets[sector] + used; i < offsets[sector + 1]; ++i) bytes[i] = {};
}

/// A warp per track, and a lane per cluster.
__global__ void write_records(Geometry geometry, ClustersView clusters, TracksView tracks,
                              RunSettings run, ConstSpan<std::uint64_t> offsets,
                              Span<std::byte> bytes) {
  for (std::size_t i = global_warp_index(); i < tracks.records.size(); i += warp_count()) {
    const std::uint32_t sector = find_group(tracks.sector_start, i);
    std::byte* buffer = &bytes[offsets[sector]];
    auto* track = reinterpret_cast<OutputTrack*>(buffer + bytes_before(tracks, sector, i));
    const auto ids =
        tracks.clusters.value.slice(tracks.clusters.start[i], tracks.clusters.start[i + 1]);
    if (lane_index() == 0) {
      *track = formulas::output_track(tracks.records[i], ids.size());
      if (tracks.records[i].extrapolated == 0) {
        atomicAdd(&reinterpret_cast<SectorHeader*>(buffer)->local_tracks, 1U);
      }
    }
    for (std::size_t j = lane_index(); j < ids.size(); j += warp_size()) {
      const std::uint32_t row = find_group(clusters.row_start, ids[j]);
      reinterpret_cast<OutputCluster*>(track + 1)[j] = formulas::output_cluster(
          ids[j], clusters.records[ids[j]], row, geometry[row % kRows], run, geometry.shape);
    }
  }
}

}  // namespace

/// Step 12, sector buffers.
DeviceSectorOutput write_sectors(Stream& stream, const Geometry& geometry,
                                 const DeviceClusters& clusters, const DeviceTracks& tracks,
                                 const RunSettings& run) {
  require_resolved(run);
  DeviceArray<std::uint64_t> offsets(stream, kSectors + 1, "sector offsets");
  launch(place_sectors, one_thread_per(offsets.size()), stream, tracks.view(), offsets);
  DeviceSectorOutput output{{stream, offsets.read(kSectors), "sector output"}};
  launch(write_headers, one_thread_per(kSectors), stream, tracks.view(), offsets, output.bytes);
  launch(write_records, about_one_warp_per(tracks.records.size()), stream, geometry,
         clusters.view(), tracks.view(), run, offsets, output.bytes);
  return output;
}

}  // namespace driftlock::gpu
