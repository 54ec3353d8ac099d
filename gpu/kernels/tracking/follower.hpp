#pragma once

// The search of steps 6, 7 and 10 of docs/tracking.md, which follows a track row by row.

#include <driftlock/core/calibration.hpp>
#include "gpu/kernels/tracking/steps.hpp"

namespace driftlock::gpu {

inline constexpr int kOutward = 1;
inline constexpr int kInward = -1;

/// Widens the range of z that is scanned, so that rounding cannot hide a hit of the window. Each
/// hit is then tested exactly, so the value changes no result.
inline constexpr float kWindowScanMargin = 1.01F;

/// One thread's track, as it is followed row by row through a sector.
struct Follower {
  const HitsView& hits;
  const RowDescriptor* rows;  ///< The sector's.
  std::uint32_t sector;
  const TrackingModel& model;
  RowHits<ClusterId> row_hit;

  TrackState t;
  // How many hits count, and how many rows were missed since the last one.
  std::uint32_t count = 0;
  int misses = 0;
  /// The rows of the first and the last hit that `follow` has taken.
  std::uint32_t first_row = kRows;
  std::uint32_t last_row = 0;
  /// Where the seed starts. An extrapolation has none, and is not anchored again.
  std::uint32_t start_row = kNoIndex;

  __device__ float side() const { return model.shape.side_sign(sector); }
  __device__ Point point(std::uint32_t row, ClusterId id) const {
    const Position hit = hits.position(id);
    return {rows[row].geometry.x_cm, hit.y, hit.z};
  }
  __device__ void reanchor(std::uint32_t inner_row, std::uint32_t outer_row) {
    formulas::reanchor(t, point(inner_row, row_hit[inner_row]),
                       point(outer_row, row_hit[outer_row]), model);
  }
  __device__ Draft draft(std::uint32_t column, bool accepted) const {
    return {t, sector, accepted ? count : 0, first_row, last_row, column, 0, 0};
  }

  /// Step 6, outward search, and step 7, inward search. It goes on from the row `next` until the
  /// track is lost or the rows end. Every thread counts through all rows, and idles in those that
  /// are not its `next`, so that the lanes of a warp are always in the same row.
  __device__ void follow(std::uint32_t next, int heading) {
    const std::uint32_t end = model.shape.rows;
    for (std::uint32_t row = heading == kOutward ? 0 : end - 1; row < end; row += heading) {
      if (row == next && misses <= model.follow.max_gap && cross(row, heading)) next += heading;
    }
  }

  /// Returns whether the track reaches the row.
  __device__ bool cross(std::uint32_t row, int heading) {
    const RowGeometry& geometry = rows[row].geometry;
    if (!formulas::transport_linear(t, geometry.x_cm, formulas::direction_of(t.sin_phi),
                                    model.field, kMaxSinPhiInSearch, true)) {
      return false;
    }
    formulas::keep_in_volume(t, t.z, model, true);
    const ClusterId hit = take_hit(row);
    const bool dead = hit == kEmptyRow && is_over_dead_pad(geometry);
    row_hit[row] = dead ? kDeadRow : hit;
    if (hit == kEmptyRow) {
      if (!dead) ++misses;
      return true;
    }
    misses = 0;
    if (row < first_row) first_row = row;
    if (row > last_row) last_row = row;
    if (++count == kAnchorHits && start_row != kNoIndex) {
      reanchor(heading == kOutward ? start_row : row, last_row);
    }
    return true;
  }

  /// The hit of least cost in the track's window, or kEmptyRow. The lowest id wins a tie.
  __device__ ClusterId closest_hit(const RowDescriptor& row, Position variance) const {
    if (!(formulas::absolute(t.y) < row.geometry.half_width_cm)) return kEmptyRow;
    const Position window =
        formulas::squared_window(t, variance, kSearchWindowSigmas, model.follow);
    const float z = formulas::frame_z(t);
    const float reach = kWindowScanMargin * formulas::square_root(window.z);
    ClusterId closest = kEmptyRow;
    float least = 0;
    const auto is_inside = [&](Position hit) {
      const Position residual = formulas::residual_of(t, hit);
      return residual.y * residual.y < window.y && residual.z * residual.z < window.z;
    };
    for (HitScan scan(hits, row, z + reach, z - reach); scan.find(is_inside);) {
      const float cost =
          formulas::search_cost(formulas::residual_of(t, scan.position()), model.follow);
      if (closest != kEmptyRow && cost >= least) continue;
      least = cost;
      closest = scan.id();
    }
    return closest;
  }

  /// Searches the row, updates the track, and returns the hit that it takes, or kEmptyRow. The
  /// covariance already includes the seed's rows. So finding a seed's hit again changes nothing,
  /// and another hit in its place changes the parameters but not the covariance. A track that has
  /// no counted hit yet knows nothing better than its seed, and never leaves a seed's row empty.
  __device__ ClusterId take_hit(std::uint32_t row) {
    const Position variance = formulas::hit_variance(t, t.sin_phi, rows[row].geometry, side(),
                                                     model, count >= kSettledHits);
    const ClusterId seed_hit = row_hit[row];
    const bool trusts_seed = seed_hit != kEmptyRow && count == 0;
    const ClusterId found = closest_hit(rows[row], variance);
    if (found == kEmptyRow) return trusts_seed ? seed_hit : kEmptyRow;
    if (found == seed_hit) return found;
    const bool updated = formulas::kalman_update(t, formulas::residual_of(t, hits.position(found)),
                                                 variance, true, seed_hit == kEmptyRow);
    return updated || trusts_seed ? found : kEmptyRow;
  }

  __device__ bool is_over_dead_pad(const RowGeometry& row) const {
    if (hits.dead_pads.empty()) return false;
    const float pad = formulas::pad_under(t.y, row, side());
    if (!(pad >= 0 && pad < static_cast<float>(row.pads))) return false;
    return hits.dead_pads[pad_index(sector, row, static_cast<std::uint32_t>(pad))] != 0;
  }
};

}  // namespace driftlock::gpu
