// Following tracks row by row: the constructor's outward and inward stages, and extrapolation.

/// The index in `row` of the hit of least cost in a window, or kNoIndex. The lowest wins a tie.
/// No hit in the window is further than `z_reach` from the centre.
HWY_INLINE std::uint32_t closest_hit(const RowHits& row, YZ<float> centre, YZ<float> window,
                                     float z_reach, const FollowSettings& settings) {
  constexpr float kNever = std::numeric_limits<float>::infinity();
  float least = kNever;
  std::uint32_t closest = kNoIndex;
  std::uint32_t i = row.scan_start(centre.z + z_reach);
  do {
    const YZ<Floats> residual{load(row.y + i) - centre.y, load(row.z + i) - centre.z};
    const Mask inside = squared(residual.y) < window.y && squared(residual.z) < window.z;
    const Floats cost = choose(inside, search_cost(residual, settings), kNever);
    const Floats least_here = hn::MinOfLanes(kFloat, cost.raw);
    const std::uint32_t here = i + std::countr_zero(lane_bits(cost <= least_here));
    closest = hn::GetLane(least_here.raw) < least ? here : closest;
    least = std::min(least, hn::GetLane(least_here.raw));
    i += kLanes;
  } while (row.z[i - 1] >= centre.z - z_reach && i < row.count);
  return closest;
}

class FollowSweep {
 public:
  FollowSweep(const SectorHits& hits, const TrackingModel& model, Heading heading,
              std::size_t capacity)
      : hits_(hits),
        model_(model),
        heading_(heading),
        front_(capacity),
        found_(capacity),
        settled_(capacity),
        moved_(capacity),
        y_(capacity),
        z_(capacity),
        window_y_(capacity),
        window_z_(capacity),
        z_reach_(capacity),
        variance_y_(capacity),
        variance_z_(capacity),
        hit_y_(capacity),
        hit_z_(capacity),
        update_(capacity),
        full_(capacity) {}

  void join(Candidate& c) { front_.join(c); }

  void step(std::uint32_t row) {
    const std::uint32_t size = front_.size();
    for (std::uint32_t slot = 0; slot < size; ++slot) {
      settled_[slot] = static_cast<float>(front_.owner(slot).hits >= kSettledHits);
    }
    for (std::uint32_t slot = 0; slot < size; slot += kLanes)
      predict_hit(slot, row_geometry()[row]);
    const RowHits row_hits = hits_.rows[row];
    for (std::uint32_t slot = 0; slot < size; ++slot) search(slot, row, row_hits);
    for (std::uint32_t slot = 0; slot < size; slot += kLanes) update(slot);
    for (std::uint32_t slot = size; slot-- > 0;) {
      if (!moved_.is_set(slot) || !record(slot, row)) front_.leave(slot);
    }
  }

  void finish() {
    while (front_.size() > 0) front_.leave(front_.size() - 1);
  }

 private:
  HWY_INLINE void predict_hit(std::uint32_t slot, const RowGeometry& row) {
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
    z_reach_.put(slot, square_root(window.z) * 1.001F);
    variance_y_.put(slot, variance.y);
    variance_z_.put(slot, variance.z);
  }

  /// A hit of the seed has been fitted already, so finding it again changes nothing, and another
  /// in its place moves the state alone.
  HWY_INLINE void search(std::uint32_t slot, std::uint32_t row, const RowHits& row_hits) {
    const std::uint32_t i =
        closest_hit(row_hits, {y_[slot], z_[slot]}, {window_y_[slot], window_z_[slot]},
                    z_reach_[slot], model_.follow);
    const ClusterId seed_hit = front_.owner(slot).row_hit[row];
    const std::uint32_t readable = std::min(i, row_hits.count);
    found_[slot] = i == kNoIndex ? kEmptyRow : row_hits.first_id + i;
    hit_y_[slot] = row_hits.y[readable];
    hit_z_[slot] = row_hits.z[readable];
    update_[slot] = static_cast<float>(i != kNoIndex && found_[slot] != seed_hit);
    full_[slot] = static_cast<float>(seed_hit == kEmptyRow);
  }

  /// Leaves `update_` set where an update was due and failed.
  HWY_INLINE void update(std::uint32_t slot) {
    TrackStateOf<Floats>& t = front_.block(slot);
    const Mask due = update_.mask(slot);
    const Mask done =
        kalman_update(t, residual_of(t, {hit_y_.vector(slot), hit_z_.vector(slot)}),
                      {variance_y_.vector(slot), variance_z_.vector(slot)}, due, full_.mask(slot));
    update_.put(slot, due && !done);
  }

  /// Returns whether the track goes on.
  HWY_INLINE bool record(std::uint32_t slot, std::uint32_t row) {
    Candidate& c = front_.owner(slot);
    ClusterId hit = found_[slot];
    if (c.hits == 0 && c.row_hit[row] != kEmptyRow) {
      if (hit == kEmptyRow) hit = c.row_hit[row];  // Nothing better is known yet than the seed.
    } else if (update_.is_set(slot)) {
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
  Front front_;
  std::vector<ClusterId> found_;
  SlotColumn settled_, moved_, y_, z_, window_y_, window_z_, z_reach_, variance_y_, variance_z_;
  SlotColumn hit_y_, hit_z_, update_, full_;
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
