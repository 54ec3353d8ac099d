// The constructor's first stage: a Kalman fit along each chain of links.

class SeedSweep {
 public:
  SeedSweep(const SectorHits& hits, const SectorLinks& links, const TrackingModel& model,
            std::size_t capacity)
      : hits_(hits),
        links_(links),
        model_(model),
        front_(capacity),
        chain_hit_(capacity),
        previous_y_(capacity),
        hit_y_(capacity),
        hit_z_(capacity),
        settled_(capacity),
        outside_(capacity),
        accepted_(capacity) {}

  /// The candidate's second hit lies in the row of the next step.
  void join(Candidate& c) {
    const std::uint32_t second_row = c.start_row + kLinkRows;
    c.state = formulas::start_track(hits_.point(c.start_row, c.start_hit),
                                    hits_.point(second_row, links_.above(c.start_hit)),
                                    row_geometry()[second_row], hits_.side, model_);
    c.row_hit[c.start_row] = c.start_hit;
    c.hits = 1;
    c.seed_end_row = c.start_row;
    c.seed_end = {c.state.y, formulas::frame_z(c.state)};
    chain_hit_[front_.size()] = c.start_hit;
    front_.join(c);
  }

  void step(std::uint32_t row) {
    const RowHits& previous = hits_.rows[row - kLinkRows];
    const RowHits& current = hits_.rows[row];
    for (std::uint32_t slot = 0; slot < front_.size(); ++slot) {
      previous_y_[slot] = previous.y[chain_hit_[slot] - previous.first_id];
      chain_hit_[slot] = links_.above(chain_hit_[slot]);
      hit_y_[slot] = current.y[chain_hit_[slot] - current.first_id];
      hit_z_[slot] = current.z[chain_hit_[slot] - current.first_id];
      settled_[slot] = static_cast<float>(front_.owner(slot).hits >= kSettledHits);
    }
    for (std::uint32_t slot = 0; slot < front_.size(); slot += kLanes) fit(slot, row);
    for (std::uint32_t slot = front_.size(); slot-- > 0;) record(slot, row);
  }

 private:
  HWY_INLINE void fit(std::uint32_t slot, std::uint32_t row) {
    const RowGeometry& geometry = row_geometry()[row];
    TrackStateOf<Floats>& t = front_.block(slot);
    const YZ<Floats> hit{hit_y_.vector(slot), hit_z_.vector(slot)};
    const Mask settled = settled_.mask(slot);
    keep_in_volume(t, hit.z - t.z_offset, model_, all_lanes());

    const Direction<Floats> chord = direction_of_chord(
        geometry.x_cm - choose(settled, t.x, row_geometry()[row - kLinkRows].x_cm),
        hit.y - choose(settled, t.y, previous_y_.vector(slot)));
    const Direction<Floats> own = direction_of(t.sin_phi);
    const Mask steers = settled && absolute(t.sin_phi) < kMaxSinPhiInSearch;
    const Direction<Floats> about{choose(steers, own.sin_phi, chord.sin_phi),
                                  choose(steers, own.cos_phi, chord.cos_phi)};
    const Mask moved =
        transport_linear(t, geometry.x_cm, about, model_.field, kMaxSinPhi, all_lanes());

    const YZ<Floats> variance =
        hit_variance(t, about.sin_phi, geometry, hits_.side, model_, settled);
    const YZ<Floats> window = squared_window(t, variance, kSeedWindowSigmas, model_.follow);
    const YZ<Floats> residual = residual_of(t, hit);
    const Mask outside =
        moved && settled && !(squared(residual.y) <= window.y && squared(residual.z) <= window.z);
    outside_.put(slot, outside);
    accepted_.put(slot, kalman_update(t, residual, variance, moved && !outside, all_lanes()));
  }

  void record(std::uint32_t slot, std::uint32_t row) {
    Candidate& c = front_.owner(slot);
    const ClusterId hit = chain_hit_[slot];
    if (accepted_.is_set(slot)) {
      const TrackStateOf<Floats>& t = front_.block(slot);
      const std::uint32_t lane = slot % kLanes;
      c.row_hit[row] = hit;
      c.misses = 0;
      c.seed_end_row = row;
      c.seed_end = {t.y.lane(lane), t.z.lane(lane) + t.z_offset.lane(lane)};
      if (++c.hits == kAnchorHits) {
        front_.reanchor(slot, hits_.point(c.start_row, c.start_hit), hits_.point(row, hit), model_);
      }
    } else if (outside_.is_set(slot)) {
      ++c.misses;
    }
    if (links_.above(hit) != kNoIndex && std::cmp_less(c.misses, model_.follow.seed_misses)) return;
    c.seed_hits = c.hits;
    const bool lost = std::cmp_greater(c.misses, model_.follow.max_gap);
    c.next_row = lost ? -1 : static_cast<std::int32_t>(row) + 1;
    front_.leave(slot);
    chain_hit_[slot] = chain_hit_[front_.size()];
  }

  const SectorHits& hits_;
  const SectorLinks& links_;
  const TrackingModel model_;
  Front front_;
  std::vector<ClusterId> chain_hit_;
  SlotColumn previous_y_, hit_y_, hit_z_, settled_, outside_, accepted_;
};

/// The candidates ascend in their start row.
inline void fit_seeds(const SectorHits& hits, const SectorLinks& links, const TrackingModel& model,
                      Span<Candidate> candidates) {
  SeedSweep sweep(hits, links, model, candidates.size());
  for (std::uint32_t parity = 0; parity < kLinkRows; ++parity) {
    Candidate* next = candidates.begin();
    for (std::uint32_t row = 2 * kLinkRows + parity; row < kRows; row += kLinkRows) {
      for (; next != candidates.end() && next->start_row + kLinkRows <= row; ++next) {
        if (next->start_row + kLinkRows == row) sweep.join(*next);
      }
      sweep.step(row);
    }
  }
}
