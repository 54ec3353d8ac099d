#include <driftlock/gpu/kernels/tracking/steps.hpp>
#include <driftlock/gpu/primitives/primitives.hpp>

namespace driftlock::gpu {
namespace {

__global__ void claim_hits(ConstSpan<Draft> tracklets, ConstSpan<ClusterId> table,
                           Span<std::uint32_t> best_weight) {
  const std::size_t i = global_thread_index();
  if (i >= tracklets.size() || tracklets[i].hits == 0) return;
  const Draft& tracklet = tracklets[i];
  const RowHits<const ClusterId> row_hit(table, i);
  for (std::uint32_t row = tracklet.first_row; row <= tracklet.last_row; ++row) {
    if (row_hit[row] < kDeadRow) atomicMax(&best_weight[row_hit[row]], tracklet.weight);
  }
}

/// Calls `give_up(row)` for each hit that the tracklet may not share, and `emit(piece)` for each
/// piece that is long enough for a track.
template <class GiveUp, class Emit>
__device__ void cut_into_pieces(const Draft& tracklet, ConstSpan<ClusterId> table,
                                ConstSpan<std::uint32_t> best_weight, const TrackingModel& model,
                                GiveUp give_up, Emit emit) {
  const int wanted = model.select.min_hits;
  const std::uint32_t fewest =
      wanted < 0 ? formulas::minimum_hits(tracklet.state, model) : (wanted > 0 ? wanted : 1);
  const float floor = model.select.shared_floor * static_cast<float>(fewest);
  const RowHits<const ClusterId> row_hit(table, tracklet.column);

  Draft piece = tracklet;
  for (std::uint32_t row = tracklet.first_row; row <= tracklet.last_row;) {
    piece.hits = 0;
    std::uint32_t shared = 0;
    for (int gap = 0; row <= tracklet.last_row && gap <= model.follow.max_gap; ++row) {
      const ClusterId hit = row_hit[row];
      if (hit == kDeadRow) continue;
      ++gap;
      if (hit == kEmptyRow) continue;
      if (best_weight[hit] > tracklet.weight) {
        const float basis = formulas::greater(static_cast<float>(piece.hits), floor);
        if (static_cast<float>(shared) > model.select.shared_fraction * basis) {
          give_up(row);
          continue;
        }
        ++shared;
      }
      if (piece.hits++ == 0) piece.first_row = row;
      piece.last_row = row;
      gap = 0;
    }
    if (piece.hits >= fewest) emit(piece);
  }
}

__global__ void count_pieces(ConstSpan<Draft> tracklets, ConstSpan<ClusterId> table,
                             ConstSpan<std::uint32_t> best_weight, TrackingModel model,
                             Span<std::uint32_t> counts) {
  const std::size_t i = global_thread_index();
  if (i >= tracklets.size() || tracklets[i].hits == 0) return;
  std::uint32_t count = 0;
  cut_into_pieces(
      tracklets[i], table, best_weight, model, [](std::uint32_t /*row*/) {},
      [&](const Draft& /*piece*/) { ++count; });
  counts[i] = count;
}

/// The first tracklet of a sector; tracklets ascend in sector.
__device__ std::uint32_t first_of_sector(ConstSpan<Draft> tracklets, std::uint32_t member) {
  std::uint32_t first = 0;
  for (std::uint32_t last = member; first < last;) {
    const std::uint32_t middle = first + (last - first) / 2;
    if (tracklets[middle].sector < tracklets[member].sector) {
      first = middle + 1;
    } else {
      last = middle;
    }
  }
  return first;
}

__global__ void write_pieces(ConstSpan<Draft> tracklets, ConstSpan<std::uint32_t> best_weight,
                             TrackingModel model, ConstSpan<std::uint32_t> starts,
                             Span<ClusterId> table, Span<Draft> tracks) {
  const std::size_t i = global_thread_index();
  if (i >= tracklets.size() || starts[i] == starts[i + 1]) return;
  const std::uint32_t sector_start = starts[first_of_sector(tracklets, i)];
  const RowHits<ClusterId> row_hit(table, i);
  std::uint32_t slot = starts[i];
  cut_into_pieces(
      tracklets[i], table, best_weight, model, [&](std::uint32_t row) { row_hit[row] = kEmptyRow; },
      [&](Draft piece) {
        piece.id = slot - sector_start;
        tracks[slot++] = piece;
      });
}

}  // namespace

Drafts select_tracks(Stream& stream, const HitsView& hits, ConstSpan<Draft> tracklets,
                     DeviceArray<ClusterId> table, const TrackingModel& model) {
  const Grid grid = one_thread_per(tracklets.size());
  auto best_weight = zeroed<std::uint32_t>(stream, hits.position.size(), "hit weights");
  launch(claim_hits, grid, stream, tracklets, table, best_weight);

  auto starts = make_counts(stream, tracklets.size(), "pieces per tracklet");
  launch(count_pieces, grid, stream, tracklets, table, best_weight, model, starts);
  DeviceArray<Draft> tracks(stream, scan_to_starts(stream, starts), "local tracks");
  launch(write_pieces, grid, stream, tracklets, best_weight, model, starts, table, tracks);
  return {std::move(tracks), std::move(table)};
}

}  // namespace driftlock::gpu
