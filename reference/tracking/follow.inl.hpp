// Following tracks row by row: the constructor's outward and inward stages, and extrapolation.

/// RowHits::scan_start for each lane.
HWY_INLINE Ints scan_starts(const RowHits& row, Floats at_z) {
  const Ints bucket = to_ints(
      clamped((row.top_z - at_z) * row.buckets_per_cm, 0.0F, static_cast<float>(row.buckets)));
  return hn::GatherIndex(kInt, reinterpret_cast<const std::int32_t*>(row.bucket_start), bucket);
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
    const std::uint32_t size = front_.size();
    const RowHits row_hits = hits_.rows[row];
    for (std::uint32_t slot = 0; slot < size; ++slot) {
      const Candidate& c = front_.owner(slot);
      settled_[slot] = static_cast<float>(c.hits >= kSettledHits);
      seed_hit_[slot] = static_cast<std::int32_t>(c.row_hit[row]);
    }
    for (std::uint32_t slot = 0; slot < size; slot += kLanes) {
      predict_hit(slot, row_geometry()[row], row_hits);
    }
    search(size, row_hits);
    for (std::uint32_t slot = 0; slot < size; slot += kLanes) update(slot, row_hits);
    for (std::uint32_t slot = size; slot-- > 0;) {
      if (!moved_.is_set(slot) || !record(slot, row)) front_.leave(slot);
    }
  }

  void finish() {
    while (front_.size() > 0) front_.leave(front_.size() - 1);
  }

 private:
  HWY_INLINE void predict_hit(std::uint32_t slot, const RowGeometry& row, const RowHits& row_hits) {
    TrackStateOf<Floats>& t = front_.block(slot);
    const Mask moved = transport_linear(t, row.x_cm, direction_of(t.sin_phi), model_.field,
                                        kMaxSinPhiInSearch, all_lanes());
    keep_in_volume(t, t.z, model_, moved);
    const YZ<Floats> variance =
        hit_variance(t, t.sin_phi, row, hits_.side, model_, settled_.mask(slot));
    const YZ<Floats> window = squared_window(t, variance, kSearchWindowSigmas, model_.follow);
    moved_.put(slot, moved);
    y_.put(slot, t.y);
    z_.put(slot, frame_z(t));
    window_y_.put(slot, choose(moved && absolute(t.y) < row.half_width_cm, window.y, 0.0F));
    window_z_.put(slot, window.z);
    variance_y_.put(slot, variance.y);
    variance_z_.put(slot, variance.z);

    const Floats z_reach = square_root(window.z) * 1.001F;  // Beyond any rounding.
    z_bottom_.put(slot, frame_z(t) - z_reach);
    store(scan_starts(row_hits, frame_z(t) + z_reach), &index_[slot]);
  }

  /// Turns each slot's `index_` from where its scan starts into its hit, or -1. Most windows lie
  /// within one vector of hits and hold at most one, which needs neither costs nor branches.
  HWY_INLINE void search(std::uint32_t size, const RowHits row) {
    std::int32_t* const index = index_.data();
    std::int32_t* crowded = crowded_.data();
    for (std::uint32_t slot = 0; slot < size; ++slot) {
      const std::int32_t i = index[slot];
      const std::uint32_t inside =
          lane_bits(squared(load(row.y + i) - y_[slot]) < window_y_[slot] &&
                    squared(load(row.z + i) - z_[slot]) < window_z_[slot]);
      const int is_crowded = static_cast<int>((inside & (inside - 1)) != 0) |
                             static_cast<int>(row.z[i + kLanes - 1] >= z_bottom_[slot]);
      crowded[0] = static_cast<std::int32_t>(slot);
      crowded[1] = i;
      crowded += std::ptrdiff_t{2} * is_crowded;
      index[slot] = (i + std::countr_zero(inside)) | -static_cast<int>(inside == 0);
    }
    for (const std::int32_t* pair = crowded_.data(); pair != crowded; pair += 2) {
      const std::uint32_t slot = pair[0];
      index[slot] = static_cast<std::int32_t>(closest_hit(row, pair[1], {y_[slot], z_[slot]},
                                                          {window_y_[slot], window_z_[slot]},
                                                          z_bottom_[slot], model_.follow));
    }
  }

  /// A hit of the seed has been fitted already, so finding it again changes nothing, and another
  /// in its place moves the state alone. Turns `index_` into the hit's id, or kEmptyRow.
  HWY_INLINE void update(std::uint32_t slot, const RowHits& row) {
    const Ints index = load(&index_[slot]);
    const Ints seed_hit = load(&seed_hit_[slot]);
    const Ints none = ints(static_cast<std::int32_t>(kEmptyRow));
    const Ints id =
        hn::IfThenElse(index == none, none, index + ints(static_cast<std::int32_t>(row.first_id)));
    store(id, &index_[slot]);

    const Ints readable = hn::Max(index, ints(0));
    const YZ<Floats> hit{hn::GatherIndex(kFloat, row.y, readable),
                         hn::GatherIndex(kFloat, row.z, readable)};
    const Mask due = !as_mask(hn::Or(id == none, id == seed_hit));
    TrackStateOf<Floats>& t = front_.block(slot);
    const Mask done =
        kalman_update(t, residual_of(t, hit), {variance_y_.vector(slot), variance_z_.vector(slot)},
                      due, as_mask(seed_hit == none));
    failed_.put(slot, due && !done);
  }

  /// Returns whether the track goes on.
  HWY_INLINE bool record(std::uint32_t slot, std::uint32_t row) {
    Candidate& c = front_.owner(slot);
    auto hit = static_cast<ClusterId>(index_[slot]);
    if (c.hits == 0 && c.row_hit[row] != kEmptyRow) {
      if (hit == kEmptyRow) hit = c.row_hit[row];  // Nothing better is known yet than the seed.
    } else if (failed_.is_set(slot)) {
      hit = kEmptyRow;
    }
    if (hit == kEmptyRow) {
      const bool dead = hits_.is_dead(row, y_[slot]);
      c.row_hit[row] = dead ? kDeadRow : kEmptyRow;
      return dead || std::cmp_less_equal(++c.misses, model_.follow.max_gap);
    }
    c.row_hit[row] = hit;
    c.misses = 0;
    c.first_row = std::min(c.first_row, row);
    c.last_row = std::max(c.last_row, row);
    if (++c.hits == kAnchorHits && c.start_hit != kNoIndex) {
      const std::uint32_t inner = heading_ == Heading::kOutward ? c.start_row : row;
      front_.reanchor(slot, hits_.point(inner, c.row_hit[inner]),
                      hits_.point(c.last_row, c.row_hit[c.last_row]), model_);
    }
    return true;
  }

  const SectorHits& hits_;
  const TrackingModel model_;
  Heading heading_;
  std::size_t capacity_;
  Front front_{capacity_};
  HostArray<std::int32_t> index_ = HostArray<std::int32_t>(capacity_ + kLanes, 0);
  HostArray<std::int32_t> seed_hit_ = index_;
  HostArray<std::int32_t> crowded_ = HostArray<std::int32_t>(2 * capacity_);  // Slot, scan start.
  SlotColumn settled_{capacity_}, moved_{capacity_}, failed_{capacity_};
  SlotColumn y_{capacity_}, z_{capacity_}, z_bottom_{capacity_};
  SlotColumn window_y_{capacity_}, window_z_{capacity_};
  SlotColumn variance_y_{capacity_}, variance_z_{capacity_};
};

inline void follow(const SectorHits& hits, const TrackingModel& model, Heading heading,
                   Span<Candidate> candidates) {
  const auto direction = static_cast<std::int32_t>(heading);
  std::vector<Candidate*> waiting;  // The next to join is the last.
  for (Candidate& c : candidates) {
    if (c.next_row >= 0 && std::cmp_less(c.next_row, kRows)) waiting.push_back(&c);
  }
  if (waiting.empty()) return;
  std::sort(waiting.begin(), waiting.end(), [direction](const Candidate* a, const Candidate* b) {
    return a->next_row * direction > b->next_row * direction;
  });

  FollowSweep sweep(hits, model, heading, waiting.size());
  for (std::int32_t row = waiting.back()->next_row; row >= 0 && std::cmp_less(row, kRows);
       row += direction) {
    for (; !waiting.empty() && waiting.back()->next_row == row; waiting.pop_back()) {
      sweep.join(*waiting.back());
    }
    sweep.step(row);
  }
  sweep.finish();
}
