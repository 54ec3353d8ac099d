#include <driftlock/gpu/kernels/merging/steps.hpp>
#include <driftlock/gpu/primitives/primitives.hpp>

namespace driftlock::gpu {
namespace {

using formulas::squared;

/// Ascending keys mean rising momentum.
__global__ void key_by_momentum(ConstSpan<MergedTrack> tracks, Span<std::uint64_t> keys,
                                Span<std::uint32_t> order) {
  const std::size_t i = global_thread_index();
  if (i >= tracks.size()) return;
  keys[i] = ~std::bit_cast<std::uint32_t>(formulas::absolute(tracks[i].state.q_over_pt));
  order[i] = i;
}

__global__ void write_claims(ConstSpan<MergedTrack> tracks, ConstSpan<std::uint32_t> by_rank,
                             Span<std::uint32_t> claim_of) {
  const std::size_t rank = global_thread_index();
  if (rank >= tracks.size()) return;
  const std::uint32_t track = by_rank[rank];
  claim_of[track] = kClaimAttached | (tracks[track].leg == 0 ? kClaimPrimaryLeg : 0) | rank;
}

/// Claims the clusters of `row` around the line between two fitted ones, which may be the same.
__device__ void claim_tube(const LocatedClusters& located, ClusterId inner, ClusterId outer,
                           std::uint32_t row, const RunSettings& run, float radius,
                           std::uint32_t claim, Span<std::uint32_t> tube) {
  const formulas::Point from = located.point(inner, run);
  const formulas::YZ<float> centre =
      inner == outer
          ? formulas::YZ<float>{from.y, from.z}
          : formulas::between(from, located.point(outer, run), located.geometry[row].x_cm);
  const std::uint32_t sector = located.sector_of(inner);
  const ConstSpan<Cluster> records = located.clusters.records;
  const auto dz_of = [&](ClusterId id) {
    return formulas::hit_z(records[id].time_bin(), run) - centre.z;
  };

  const ClusterId end = located.clusters.row_start[sector * kRows + row + 1];
  ClusterId id = located.clusters.row_start[sector * kRows + row];
  for (ClusterId last = end; id < last;) {
    const ClusterId middle = id + (last - id) / 2;
    if (dz_of(middle) > radius) {
      id = middle + 1;
    } else {
      last = middle;
    }
  }
  for (; id < end && dz_of(id) >= -radius; ++id) {
    const float y = formulas::hit_y(records[id].pad(), located.geometry[row], side_sign(sector));
    if (squared(y - centre.y) + squared(dz_of(id)) < squared(radius)) {
      atomicMax(&tube[id], claim | kClaimTube);
    }
  }
}

/// A thread for each row of each track.
__global__ void claim_rows(LocatedClusters located, LegsView legs, ConstSpan<std::uint32_t> kept,
                           ConstSpan<std::uint32_t> claim_of, RunSettings run, float radius,
                           Span<std::uint32_t> listed, Span<std::uint32_t> tube) {
  const std::size_t i = global_thread_index();
  if (i >= kept.size() * kRows) return;
  const std::uint32_t row = i / kept.size();
  const std::uint32_t leg = kept[i % kept.size()];
  const std::uint32_t claim = claim_of[i % kept.size()];
  const RowHits<const ClusterId> row_cluster = legs.clusters(leg);
  if (row_cluster[row] != kNoIndex) {
    const float path = legs.paths(leg)[row];
    atomicMax(&listed[row_cluster[row]],
              claim | (path > 0 ? kClaimFitted : 0) | (path == kUnreachedPath ? kClaimSteep : 0));
  }

  std::uint32_t above = row;
  while (above < kRows && !legs.is_fitted(leg, above)) ++above;
  if (above == kRows) return;
  std::uint32_t below = row;
  while (below < kRows && !legs.is_fitted(leg, below)) --below;
  if (below >= kRows) return;
  if (located.sector_of(row_cluster[below]) != located.sector_of(row_cluster[above])) return;
  claim_tube(located, row_cluster[below], row_cluster[above], row, run, radius, claim, tube);
}

__global__ void settle_claims(ConstSpan<std::uint32_t> tube, ConstSpan<std::uint32_t> by_rank,
                              Span<std::uint32_t> words) {
  const std::size_t id = global_thread_index();
  if (id >= words.size()) return;
  const std::uint32_t claim = words[id] != 0 ? words[id] : tube[id];
  if (claim != 0) words[id] = (claim & ~kClaimTrackMask) | by_rank[claim & kClaimTrackMask];
}

}  // namespace

DeviceArray<std::uint32_t> attach_clusters(Stream& stream, const LocatedClusters& located,
                                           const LegsView& legs, ConstSpan<std::uint32_t> kept,
                                           ConstSpan<MergedTrack> tracks,
                                           const MergingModel& model) {
  DeviceArray<std::uint64_t> keys(stream, tracks.size(), "track momenta");
  DeviceArray<std::uint32_t> by_rank(stream, tracks.size(), "tracks by rank");
  launch(key_by_momentum, one_thread_per(tracks.size()), stream, tracks, keys, by_rank);
  sort_pairs(stream, keys, by_rank, 32);
  DeviceArray<std::uint32_t> claim_of(stream, tracks.size(), "track claims");
  launch(write_claims, one_thread_per(tracks.size()), stream, tracks, by_rank, claim_of);

  auto words = zeroed<std::uint32_t>(stream, located.global_row.size(), "attachment");
  auto tube = zeroed<std::uint32_t>(stream, words.size(), "tube claims");
  launch(claim_rows, one_thread_per(tracks.size() * kRows), stream, located, legs, kept, claim_of,
         model.tracking.run, model.tube.radius, words, tube);
  launch(settle_claims, one_thread_per(words.size()), stream, tube, by_rank, words);
  return words;
}

}  // namespace driftlock::gpu
