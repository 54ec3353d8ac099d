// The search of steps 6, 7 and 10 of docs/tracking.md, which follows tracks row by row.
// front.inl.hpp explains sweeps and slots.

#if defined(DRIFTLOCK_REFERENCE_FOLLOW) == defined(HWY_TARGET_TOGGLE)
#ifdef DRIFTLOCK_REFERENCE_FOLLOW
#undef DRIFTLOCK_REFERENCE_FOLLOW
#else
#define DRIFTLOCK_REFERENCE_FOLLOW
#endif

#include "reference/time_order.hpp"
#include "reference/tracking/front.inl.hpp"

DRIFTLOCK_BEGIN_LANES

/// RowHits::bucket_of for each lane.
HWY_INLINE Ints buckets_of(const RowHits& row, Floats at_z) {
  return to_ints(
      clamped((row.top_z - at_z) * row.buckets_per_cm, 0.0F, static_cast<float>(row.buckets)));
}

/// The index in `row` of the hit of least cost in a window, or kNoIndex. The lowest wins a tie.
/// No hit before index `i` is in the window, and none below `z_bottom`.
HWY_INLINE std::uint32_t closest_hit(const RowHits& row, std::uint32_t i, YZ<float> centre,
                                     YZ<float> window, float z_bottom,
                                     const FollowSettings& settings) {
  // The cost of a hit outside the window. Infinity would not do, because the minimum of Highway's
  // emulated vectors starts from the largest finite number.
  constexpr float kOutsideCost = std::numeric_limits<float>::max();
  float least = kOutsideCost;
  std::uint32_t closest = kNoIndex;
  do {
    const YZ<Floats> residual{load(row.y + i) - centre.y, load(row.z + i) - centre.z};
    const Mask inside = squared(residual.y) < window.y && squared(residual.z) < window.z;
    const Floats cost = choose(inside, search_cost(residual, settings), kOutsideCost);
    const Floats least_here = hn::MinOfLanes(kFloat, cost.raw);
    const std::uint32_t here = i + std::countr_zero(lane_bits(cost <= least_here));
    closest = hn::GetLane(least_here.raw) < least ? here : closest;
    least = std::min(least, hn::GetLane(least_here.raw));
    i += kLanes;
  } while (row.z[i - 1] >= z_bottom && i < row.count);
  return closest;
}

/// Takes the tracks of a front across one row after another. Each row's work is split into phases,
/// so that the arithmetic runs on whole vectors, and only the scattered reads go slot by slot.
class FollowSweep {
 public:
  FollowSweep(const SectorHits& hits, const TrackingModel& model, Heading heading,
              std::size_t capacity)
      : hits_(hits), model_(model), heading_(heading), capacity_(capacity) {}

  void join(Candidate& c) { front_.join(c); }

  void step(std::uint32_t row) {
    if (const std::uint32_t next = row + static_cast<int>(heading_); next < model_.shape.rows)
      hits_.rows[next].prefetch(front_.size());
    for (std::uint32_t first = 0; first < front_.size(); first += kSlotsAtOnce)
      advance(first, std::min(first + kSlotsAtOnce, front_.size()), row);
    while (!anchoring_.empty()) reanchor(anchoring_.take(), row);
    while (!leaving_.empty()) front_.leave(leaving_.take());
  }

  void finish() {
    while (front_.size() > 0) front_.leave(front_.size() - 1);
  }

 private:
  /// A row's phases run on this many slots at a time, which is few enough for their states and
  /// columns to stay in the first-level cache from one phase to the next.
  static constexpr std::uint32_t kSlotsAtOnce = 64;
  /// Widens the range of z that is scanned, so that rounding cannot hide a hit of the window. Each
  /// hit is then tested exactly, so the value changes no result.
  static constexpr float kScanMargin = 1.001F;

  HWY_INLINE void advance(std::uint32_t first, std::uint32_t end, std::uint32_t row) {
    const RowHits row_hits = hits_.rows[row];
    for (std::uint32_t slot = first; slot < end; ++slot)
      seed_hit_[slot] = static_cast<std::int32_t>(front_.owner(slot).row_hit[row]);
    for (std::uint32_t slot = first; slot < end; slot += kLanes)
      predict_hit(slot, hits_.detector->row[row], row_hits);
    search(first, end, row_hits);
    for (std::uint32_t slot = first; slot < end; ++slot) {
      // A slot that found nothing reads index 0, which always exists, and `update` ignores it.
      const std::int32_t readable = found_[slot] + static_cast<std::int32_t>(found_[slot] < 0);
      hit_y_[slot] = row_hits.y[readable];
      hit_z_[slot] = row_hits.z[readable];
    }
    for (std::uint32_t slot = first; slot < end; slot += kLanes)
      record(slot, row, update(slot, row_hits.first_id));
    for (std::uint32_t slot = first; slot < end; ++slot)
      front_.owner(slot).row_hit[row] = static_cast<ClusterId>(row_hit_[slot]);
  }

  /// Moves the tracks to the row, and gives each its window. A track that may not search gets an
  /// empty one.
  HWY_INLINE void predict_hit(std::uint32_t slot, const RowGeometry& row, const RowHits& row_hits) {
    TrackStateOf<Floats>& t = front_.block(slot).state;
    const Mask settled = front_.block(slot).hits >= float{kSettledHits};
    const Mask moved = transport_linear(t, row.x_cm, direction_of(t.sin_phi), model_.field,
                                        kMaxSinPhiInSearch, all_lanes());
    keep_in_volume(t, t.z, model_, moved);
    const YZ<Floats> variance =
        hit_variance(t, t.sin_phi, row, hits_.side, model_, settled && front_.in_use(slot));
    const YZ<Floats> window = squared_window(t, variance, kSearchWindowSigmas, model_.follow);
    moved_.put(slot, choose(moved, 1.0F, 0.0F));
    y_.put(slot, t.y);
    z_.put(slot, frame_z(t));
    window_y_.put(slot, choose(moved && absolute(t.y) < row.half_width_cm, window.y, 0.0F));
    window_z_.put(slot, window.z);
    variance_y_.put(slot, variance.y);
    variance_z_.put(slot, variance.z);

    const Floats z_reach = square_root(window.z) * kScanMargin;
    z_bottom_.put(slot, frame_z(t) - z_reach);
    top_bucket_.put(slot, buckets_of(row_hits, frame_z(t) + z_reach));
  }

  /// Fills `found_`. Most windows lie within one vector of hits and hold at most one, which needs
  /// neither costs nor branches. The other slots are *crowded*, and get the full search.
  HWY_INLINE void search(std::uint32_t first, std::uint32_t end, const RowHits row) {
    for (std::uint32_t slot = first; slot < end; ++slot) {
      const std::uint32_t i = row.bucket_start[top_bucket_[slot]];
      scan_start_[slot] = static_cast<std::int32_t>(i);
      last_z_[slot] = row.z[i + kLanes - 1];
      inside_[slot] = static_cast<std::int32_t>(
          lane_bits(squared(load(row.y + i) - y_[slot]) < window_y_[slot] &&
                    squared(load(row.z + i) - z_[slot]) < window_z_[slot]));
    }
    for (std::uint32_t slot = first; slot < end; slot += kLanes) {
      const Ints inside = inside_.vector(slot);
      found_.put(slot, choose(as_mask(inside == ints(0)), ints(-1),
                              scan_start_.vector(slot) + lowest_bit(inside)));
      crowded_.add(slot, front_.in_use(slot) && (as_mask(without_lowest_bit(inside) > ints(0)) ||
                                                 last_z_.vector(slot) >= z_bottom_.vector(slot)));
    }
    while (!crowded_.empty()) {
      const std::uint32_t slot = crowded_.take();
      found_[slot] = static_cast<std::int32_t>(
          closest_hit(row, scan_start_[slot], {y_[slot], z_[slot]},
                      {window_y_[slot], window_z_[slot]}, z_bottom_[slot], model_.follow));
    }
  }

  /// Updates each track with the hit that it found, and returns the id of the hit that it takes, or
  /// kEmptyRow. The covariance already includes the seed's rows. So finding a seed's hit again
  /// changes nothing, and another hit in its place changes the parameters but not the covariance.
  HWY_INLINE Ints update(std::uint32_t slot, ClusterId first_id) {
    const Ints none = ints(static_cast<std::int32_t>(kEmptyRow));
    const Ints index = found_.vector(slot);
    const Ints seed_hit = seed_hit_.vector(slot);
    const Mask found = !as_mask(index == none);
    const Mask has_seed_hit = !as_mask(seed_hit == none);
    const Ints id = choose(found, index + ints(static_cast<std::int32_t>(first_id)), none);

    const Mask needs_update = found && !as_mask(id == seed_hit);
    TrackStateOf<Floats>& t = front_.block(slot).state;
    const Mask updated = kalman_update(
        t, residual_of(t, {hit_y_.vector(slot), hit_z_.vector(slot)}),
        {variance_y_.vector(slot), variance_z_.vector(slot)}, needs_update, !has_seed_hit);
    // A track that has no counted hit yet knows nothing better than its seed, and never drops it.
    const Mask trusts_seed = has_seed_hit && front_.block(slot).hits < 1.0F;
    return choose(trusts_seed, choose(found, id, seed_hit),
                  choose(needs_update && !updated, none, id));
  }

  /// Fills `row_hit_`, counts hits and misses, and lists the tracks that must anchor or leave.
  HWY_INLINE void record(std::uint32_t slot, std::uint32_t row, Ints hit) {
    CandidateLanes& c = front_.block(slot);
    const Mask moved = front_.in_use(slot) && moved_.vector(slot) > 0.0F;
    const Mask taken = moved && !as_mask(hit == ints(static_cast<std::int32_t>(kEmptyRow)));
    const Mask dead = over_dead_pads(slot, row, moved && !taken);
    const Mask missed = moved && !taken && !dead;
    hit = choose(dead, ints(static_cast<std::int32_t>(kDeadRow)), hit);
    row_hit_.put(slot, choose(moved, hit, seed_hit_.vector(slot)));

    const auto here = static_cast<float>(row);
    c.misses = choose(taken, 0.0F, choose(missed, c.misses + 1.0F, c.misses));
    c.hits = choose(taken, c.hits + 1.0F, c.hits);
    c.first_row = choose(taken, lesser(c.first_row, here), c.first_row);
    c.last_row = choose(taken, greater(c.last_row, here), c.last_row);
    anchoring_.add(slot, taken && as_mask(to_ints(c.hits) == ints(kAnchorHits)));
    const Mask lost = missed && c.misses > static_cast<float>(model_.follow.max_gap);
    leaving_.add(slot, lost || (front_.in_use(slot) && !moved));
  }

  HWY_INLINE Mask over_dead_pads(std::uint32_t slot, std::uint32_t row, Mask asked) {
    if (hits_.dead_pads.empty()) return !all_lanes();
    Floats dead = 0.0F;
    for (std::uint32_t bits = lane_bits(asked); bits != 0; bits &= bits - 1) {
      const int lane = std::countr_zero(bits);
      dead.set_lane(lane, static_cast<float>(hits_.is_dead(row, y_[slot + lane])));
    }
    return dead > 0.0F;
  }

  void reanchor(std::uint32_t slot, std::uint32_t row) {
    const Candidate& c = front_.owner(slot);
    if (c.start_hit == kNoIndex) return;  // An extrapolated track keeps its offset.
    const std::uint32_t inner = heading_ == Heading::kOutward ? c.start_row : row;
    const auto outer = static_cast<std::uint32_t>(front_.block(slot).last_row.lane(slot % kLanes));
    front_.reanchor(slot, hits_.point(inner, c.row_hit[inner]),
                    hits_.point(outer, c.row_hit[outer]), model_);
  }

  const SectorHits& hits_;
  const TrackingModel model_;
  Heading heading_;
  std::size_t capacity_;
  Front front_{capacity_};
  SlotList crowded_{capacity_}, anchoring_{capacity_}, leaving_{capacity_};

  // The columns hold a value for each slot, for the current row. `advance` fills these.
  SlotColumn<std::int32_t> seed_hit_{capacity_};  ///< The id of the seed's hit, or kEmptyRow.
  SlotColumn<float> hit_y_{capacity_}, hit_z_{capacity_};  ///< Of the hit that was found.

  // `predict_hit` fills these.
  SlotColumn<float> moved_{capacity_};             ///< 1 if the track reached the row, or else 0.
  SlotColumn<float> y_{capacity_}, z_{capacity_};  ///< The window's centre.
  SlotColumn<float> window_y_{capacity_}, window_z_{capacity_};      ///< Its squared half-widths.
  SlotColumn<float> variance_y_{capacity_}, variance_z_{capacity_};  ///< Of a hit.
  SlotColumn<std::int32_t> top_bucket_{capacity_};  ///< The bucket in which the scan begins.
  SlotColumn<float> z_bottom_{capacity_};           ///< The z at which it ends.

  // `search` fills these, from the first vector of hits that it scans.
  SlotColumn<std::int32_t> scan_start_{capacity_};  ///< The index in the row of its first hit.
  SlotColumn<float> last_z_{capacity_};             ///< The z of its last hit.
  SlotColumn<std::int32_t> inside_{capacity_};      ///< A bit for each of its hits in the window.

  /// From `search`: the index in the row of the window's best hit, or -1.
  SlotColumn<std::int32_t> found_{capacity_};
  /// From `record`: what the candidate keeps for this row, which is an id, kEmptyRow or kDeadRow.
  SlotColumn<std::int32_t> row_hit_{capacity_};
};

/// Step 6, outward search, and step 7, inward search. Step 10, extrapolation, searches with it too.
inline void follow(const SectorHits& hits, const TrackingModel& model, Heading heading,
                   Span<Candidate> candidates) {
  const std::uint32_t rows = model.shape.rows;
  // `step` counts the rows in the sweep's direction. The same function turns a row into its `step`.
  const auto row_at = [heading, rows](std::uint32_t step) {
    return heading == Heading::kOutward ? step : rows - 1 - step;
  };
  const auto first_step = [&](std::uint32_t i) {
    return std::min(row_at(static_cast<std::uint32_t>(candidates[i].next_row)), rows);
  };
  const HostArray<std::uint32_t> order = ordered_by(candidates.size(), rows + 1, first_step);
  if (order.empty()) return;

  FollowSweep sweep(hits, model, heading, order.size());
  auto next = order.begin();
  for (std::uint32_t step = first_step(*next); step < rows; ++step) {
    for (; next != order.end() && first_step(*next) == step; ++next) sweep.join(candidates[*next]);
    sweep.step(row_at(step));
  }
  sweep.finish();
}

DRIFTLOCK_END_LANES

#endif
