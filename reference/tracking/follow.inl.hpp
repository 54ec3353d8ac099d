// Following tracks row by row: the constructor's outward and inward stages, and extrapolation.

/// RowHits::bucket_of for each lane.
HWY_INLINE Ints buckets_of(const RowHits& row, Floats at_z) {
  return to_ints(
      clamped((row.top_z - at_z) * row.buckets_per_cm, 0.0F, static_cast<float>(row.buckets)));
}

/// The index in `row` of the hit of least cost in a window, or kNoIndex. The lowest wins a tie.
/// The window's hits lie from index `i` down to `z_bottom`.
HWY_INLINE std::uint32_t closest_hit(const RowHits& row, std::uint32_t i, YZ<float> centre,
                                     YZ<float> window, float z_bottom,
                                     const FollowSettings& settings) {
  // Not infinity: the minimum of Highway's emulated vectors starts from the largest finite number.
  constexpr float kNever = std::numeric_limits<float>::max();
  float least = kNever;
  std::uint32_t closest = kNoIndex;
  do {
    const YZ<Floats> residual{load(row.y + i) - centre.y, load(row.z + i) - centre.z};
    const Mask inside = squared(residual.y) < window.y && squared(residual.z) < window.z;
    const Floats cost = choose(inside, search_cost(residual, settings), kNever);
    const Floats least_here = hn::MinOfLanes(kFloat, cost.raw);
    const std::uint32_t here = i + std::countr_zero(lane_bits(cost <= least_here));
    closest = hn::GetLane(least_here.raw) < least ? here : closest;
    least = std::min(least, hn::GetLane(least_here.raw));
    i += kLanes;
  } while (row.z[i - 1] >= z_bottom && i < row.count);
  return closest;
}

class FollowSweep {
 public:
  FollowSweep(const SectorHits& hits, const TrackingModel& model, Heading heading,
              std::size_t capacity)
      : hits_(hits), model_(model), heading_(heading), capacity_(capacity) {}

  void join(Candidate& c) { front_.join(c); }

  void step(std::uint32_t row) {
    if (const std::uint32_t next = row + static_cast<int>(heading_); next < kRows)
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
  /// So few stay in the first-level cache through all phases of a step.
  static constexpr std::uint32_t kSlotsAtOnce = 64;

  HWY_INLINE void advance(std::uint32_t first, std::uint32_t end, std::uint32_t row) {
    const RowHits row_hits = hits_.rows[row];
    for (std::uint32_t slot = first; slot < end; ++slot)
      seed_hit_[slot] = static_cast<std::int32_t>(front_.owner(slot).row_hit[row]);
    for (std::uint32_t slot = first; slot < end; slot += kLanes)
      predict_hit(slot, row_geometry()[row], row_hits);
    search(first, end, row_hits);
    for (std::uint32_t slot = first; slot < end; ++slot) {
      const std::int32_t readable = index_[slot] + static_cast<std::int32_t>(index_[slot] < 0);
      hit_y_[slot] = row_hits.y[readable];
      hit_z_[slot] = row_hits.z[readable];
    }
    for (std::uint32_t slot = first; slot < end; slot += kLanes)
      record(slot, row, update(slot, row_hits.first_id));
    for (std::uint32_t slot = first; slot < end; ++slot)
      front_.owner(slot).row_hit[row] = static_cast<ClusterId>(index_[slot]);
  }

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

    const Floats z_reach = square_root(window.z) * 1.001F;  // Beyond any rounding.
    z_bottom_.put(slot, frame_z(t) - z_reach);
    index_.put(slot, buckets_of(row_hits, frame_z(t) + z_reach));
  }

  /// Turns each slot's `index_` from its window's top bucket into its hit, or -1. Most windows lie
  /// within one vector of hits and hold at most one, which needs neither costs nor branches.
  HWY_INLINE void search(std::uint32_t first, std::uint32_t end, const RowHits row) {
    for (std::uint32_t slot = first; slot < end; ++slot) {
      const std::uint32_t i = row.bucket_start[index_[slot]];
      scan_start_[slot] = static_cast<std::int32_t>(i);
      last_z_[slot] = row.z[i + kLanes - 1];
      inside_[slot] = static_cast<std::int32_t>(
          lane_bits(squared(load(row.y + i) - y_[slot]) < window_y_[slot] &&
                    squared(load(row.z + i) - z_[slot]) < window_z_[slot]));
    }
    for (std::uint32_t slot = first; slot < end; slot += kLanes) {
      const Ints inside = inside_.vector(slot);
      index_.put(slot, choose(as_mask(inside == ints(0)), ints(-1),
                              scan_start_.vector(slot) + lowest_bit(inside)));
      crowded_.add(slot, front_.in_use(slot) && (as_mask(without_lowest_bit(inside) > ints(0)) ||
                                                 last_z_.vector(slot) >= z_bottom_.vector(slot)));
    }
    while (!crowded_.empty()) {
      const std::uint32_t slot = crowded_.take();
      index_[slot] = static_cast<std::int32_t>(
          closest_hit(row, scan_start_[slot], {y_[slot], z_[slot]},
                      {window_y_[slot], window_z_[slot]}, z_bottom_[slot], model_.follow));
    }
  }

  /// A hit of the seed has been fitted already, so finding it again changes nothing, and another
  /// in its place moves the state alone. Returns the id of the hit that is taken, or kEmptyRow.
  HWY_INLINE Ints update(std::uint32_t slot, ClusterId first_id) {
    const Ints none = ints(static_cast<std::int32_t>(kEmptyRow));
    const Ints index = index_.vector(slot);
    const Ints seed_hit = seed_hit_.vector(slot);
    const Mask found = !as_mask(index == none);
    const Mask has_seed_hit = !as_mask(seed_hit == none);
    const Ints id = choose(found, index + ints(static_cast<std::int32_t>(first_id)), none);

    const Mask due = found && !as_mask(id == seed_hit);
    TrackStateOf<Floats>& t = front_.block(slot).state;
    const Mask done =
        kalman_update(t, residual_of(t, {hit_y_.vector(slot), hit_z_.vector(slot)}),
                      {variance_y_.vector(slot), variance_z_.vector(slot)}, due, !has_seed_hit);
    // Before the first hit, nothing better is known than the seed.
    const Mask trusts_seed = has_seed_hit && front_.block(slot).hits < 1.0F;
    return choose(trusts_seed, choose(found, id, seed_hit), choose(due && !done, none, id));
  }

  /// Counts hits and misses, and leaves in `index_` what each candidate has in this row.
  HWY_INLINE void record(std::uint32_t slot, std::uint32_t row, Ints hit) {
    Runners& r = front_.block(slot);
    const Mask moved = front_.in_use(slot) && moved_.vector(slot) > 0.0F;
    const Mask taken = moved && !as_mask(hit == ints(static_cast<std::int32_t>(kEmptyRow)));
    const Mask dead = over_dead_pads(slot, row, moved && !taken);
    const Mask missed = moved && !taken && !dead;
    hit = choose(dead, ints(static_cast<std::int32_t>(kDeadRow)), hit);
    index_.put(slot, choose(moved, hit, seed_hit_.vector(slot)));

    const auto here = static_cast<float>(row);
    r.misses = choose(taken, 0.0F, choose(missed, r.misses + 1.0F, r.misses));
    r.hits = choose(taken, r.hits + 1.0F, r.hits);
    r.first_row = choose(taken, lesser(r.first_row, here), r.first_row);
    r.last_row = choose(taken, greater(r.last_row, here), r.last_row);
    anchoring_.add(slot, taken && as_mask(to_ints(r.hits) == ints(kAnchorHits)));
    const Mask lost = missed && r.misses > static_cast<float>(model_.follow.max_gap);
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
    if (c.start_hit == kNoIndex) return;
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
  SlotColumn<std::int32_t> scan_start_{capacity_}, inside_{capacity_};
  SlotColumn<std::int32_t> index_{capacity_}, seed_hit_{capacity_};
  SlotColumn<float> moved_{capacity_}, y_{capacity_}, z_{capacity_}, z_bottom_{capacity_};
  SlotColumn<float> window_y_{capacity_}, window_z_{capacity_};
  SlotColumn<float> variance_y_{capacity_}, variance_z_{capacity_};
  SlotColumn<float> hit_y_{capacity_}, hit_z_{capacity_}, last_z_{capacity_};
};

inline void follow(const SectorHits& hits, const TrackingModel& model, Heading heading,
                   Span<Candidate> candidates) {
  const auto row_at = [heading](std::uint32_t step) {
    return heading == Heading::kOutward ? step : kRows - 1 - step;
  };
  const auto first_step = [&](std::uint32_t i) {
    return std::min(row_at(static_cast<std::uint32_t>(candidates[i].next_row)), kRows);
  };
  const HostArray<std::uint32_t> order = ordered_by(candidates.size(), kRows + 1, first_step);
  if (order.empty()) return;

  FollowSweep sweep(hits, model, heading, order.size());
  auto next = order.begin();
  for (std::uint32_t step = first_step(*next); step < kRows; ++step) {
    for (; next != order.end() && first_step(*next) == step; ++next) sweep.join(candidates[*next]);
    sweep.step(row_at(step));
  }
  sweep.finish();
}
