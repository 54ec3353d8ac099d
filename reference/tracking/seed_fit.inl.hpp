// Step 5 of docs/tracking.md: a Kalman fit along each chain of links. front.inl.hpp explains sweeps
// and slots.

#if defined(DRIFTLOCK_REFERENCE_SEED_FIT) == defined(HWY_TARGET_TOGGLE)
#ifdef DRIFTLOCK_REFERENCE_SEED_FIT
#undef DRIFTLOCK_REFERENCE_SEED_FIT
#else
#define DRIFTLOCK_REFERENCE_SEED_FIT
#endif

#include "reference/tracking/front.inl.hpp"

DRIFTLOCK_BEGIN_LANES

class SeedSweep {
 public:
  SeedSweep(const SectorHits& hits, const SectorLinks& links, const TrackingModel& model,
            std::size_t capacity)
      : hits_(hits), links_(links), model_(model), capacity_(capacity) {}

  /// Starts a candidate at its start hit. The next `step` must be for the row of its second hit.
  void join(Candidate& c) {
    const std::uint32_t second_row = c.start_row + kLinkRows;
    c.state = formulas::start_track(hits_.point(c.start_row, c.start_hit),
                                    hits_.point(second_row, links_.above(c.start_hit)),
                                    hits_.detector->row[second_row], hits_.side, model_);
    c.row_hit[c.start_row] = c.start_hit;
    c.hits = 1;
    c.seed_end_row = c.start_row;
    c.seed_end = {c.state.y, formulas::frame_z(c.state)};
    next_hit_[front_.size()] = static_cast<std::int32_t>(links_.above(c.start_hit));
    hit_y_[front_.size()] = hits_.point(c.start_row, c.start_hit).y;
    front_.join(c);
  }

  void step(std::uint32_t row) {
    const std::uint32_t size = front_.size();
    const RowHits row_hits = hits_.rows[row];
    for (std::uint32_t slot = 0; slot < size; ++slot) {
      const auto hit = static_cast<ClusterId>(hit_[slot] = next_hit_[slot]);
      next_hit_[slot] = static_cast<std::int32_t>(links_.above(hit));
      previous_y_[slot] = std::exchange(hit_y_[slot], row_hits.y[hit - row_hits.first_id]);
      hit_z_[slot] = row_hits.z[hit - row_hits.first_id];
    }
    for (std::uint32_t slot = 0; slot < size; slot += kLanes) fit(slot, row);
    for (std::uint32_t slot = 0; slot < size; ++slot) {
      front_.owner(slot).row_hit[row] = static_cast<ClusterId>(hit_[slot]);
    }
    while (!anchoring_.empty()) {
      const std::uint32_t slot = anchoring_.take();
      const Candidate& c = front_.owner(slot);
      front_.reanchor(slot, hits_.point(c.start_row, c.start_hit), hits_.point(row, c.row_hit[row]),
                      model_);
    }
    while (!leaving_.empty()) leave(leaving_.take(), row);
  }

 private:
  HWY_INLINE void fit(std::uint32_t slot, std::uint32_t row) {
    const RowGeometry& geometry = hits_.detector->row[row];
    TrackStateOf<Floats>& t = front_.block(slot).state;
    const YZ<Floats> hit{hit_y_.vector(slot), hit_z_.vector(slot)};
    const Mask settled = front_.in_use(slot) && front_.block(slot).hits >= float{kSettledHits};
    keep_in_volume(t, hit.z - t.z_offset, model_, all_lanes());

    const Direction<Floats> chord = direction_of_chord(
        geometry.x_cm - choose(settled, t.x, hits_.detector->row[row - kLinkRows].x_cm),
        hit.y - choose(settled, t.y, previous_y_.vector(slot)));
    const Direction<Floats> own = direction_of(t.sin_phi);
    const Mask steers = settled && absolute(t.sin_phi) < kMaxSinPhiInSearch;
    const Direction<Floats> about{choose(steers, own.sin_phi, chord.sin_phi),
                                  choose(steers, own.cos_phi, chord.cos_phi)};
    const Mask moved =
        transport_linear(t, geometry.x_cm, about, model_.field, kMaxSinPhi, front_.in_use(slot));

    const YZ<Floats> variance =
        hit_variance(t, about.sin_phi, geometry, hits_.side, model_, settled);
    const YZ<Floats> window = squared_window(t, variance, kSeedWindowSigmas, model_.follow);
    const YZ<Floats> residual = residual_of(t, hit);
    const Mask outside =
        moved && settled && !(squared(residual.y) <= window.y && squared(residual.z) <= window.z);
    record(slot, row, kalman_update(t, residual, variance, moved && !outside, all_lanes()),
           outside);
  }

  /// Strikes out of `hit_` what was not accepted, counts hits and misses, and lists the tracks that
  /// must anchor or leave.
  HWY_INLINE void record(std::uint32_t slot, std::uint32_t row, Mask accepted, Mask outside) {
    CandidateLanes& c = front_.block(slot);
    const Ints none = ints(static_cast<std::int32_t>(kNoIndex));
    hit_.put(slot, choose(accepted, hit_.vector(slot), none));
    c.hits = choose(accepted, c.hits + 1.0F, c.hits);
    c.misses = choose(accepted, 0.0F, choose(outside, c.misses + 1.0F, c.misses));
    c.seed_end_row = choose(accepted, static_cast<float>(row), c.seed_end_row);
    c.seed_end = {choose(accepted, c.state.y, c.seed_end.y),
                  choose(accepted, frame_z(c.state), c.seed_end.z)};
    anchoring_.add(slot, accepted && as_mask(to_ints(c.hits) == ints(kAnchorHits)));
    const Mask ended = as_mask(next_hit_.vector(slot) == none) ||
                       c.misses >= static_cast<float>(model_.follow.seed_misses);
    leaving_.add(slot, ended && front_.in_use(slot));
  }

  /// The last track of the front moves into the slot, so the columns that outlast a row move too.
  void leave(std::uint32_t slot, std::uint32_t row) {
    Candidate& c = front_.owner(slot);
    front_.leave(slot);
    next_hit_[slot] = next_hit_[front_.size()];
    hit_y_[slot] = hit_y_[front_.size()];
    c.seed_hits = c.hits;
    const bool lost = std::cmp_greater(c.misses, model_.follow.max_gap);
    c.next_row = lost ? -1 : static_cast<std::int32_t>(row) + 1;
  }

  const SectorHits& hits_;
  const SectorLinks& links_;
  const TrackingModel model_;
  std::size_t capacity_;
  Front front_{capacity_};
  SlotList anchoring_{capacity_}, leaving_{capacity_};
  /// The ids of the chain's hits in the current row and two rows further out, or kNoIndex.
  SlotColumn<std::int32_t> hit_{capacity_}, next_hit_{capacity_};
  /// The y of the chain's hit two rows further in, and the position of its current hit.
  SlotColumn<float> previous_y_{capacity_}, hit_y_{capacity_}, hit_z_{capacity_};
};

/// Step 5, seed fit. The candidates ascend in their start row. A chain keeps to even or to odd
/// rows, so there is one sweep for each. Its second hit lies in row 4 at the earliest.
inline void fit_seeds(const SectorHits& hits, const SectorLinks& links, const TrackingModel& model,
                      Span<Candidate> candidates) {
  SeedSweep sweep(hits, links, model, candidates.size());
  for (std::uint32_t parity = 0; parity < kLinkRows; ++parity) {
    Candidate* next = candidates.begin();
    for (std::uint32_t row = 2 * kLinkRows + parity; row < model.shape.rows; row += kLinkRows) {
      for (; next != candidates.end() && next->start_row + kLinkRows <= row; ++next) {
        if (next->start_row + kLinkRows == row) sweep.join(*next);
      }
      sweep.step(row);
    }
  }
}

DRIFTLOCK_END_LANES

#endif
