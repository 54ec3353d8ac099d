// A sweep moves many tracks through a sector together, row by row, one track to a lane. Tracks join
// at their own row and leave when they end, so the lanes stay full and all work on one row's hits.

/// The tracks that are under way, packed into the first `size()` slots.
class Front {
 public:
  explicit Front(std::size_t capacity) : blocks_(capacity / kLanes + 1), owners_(capacity) {}

  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] Candidate& owner(std::uint32_t slot) const { return *owners_[slot]; }
  /// The states of the slots from `first_slot`, which is a multiple of kLanes.
  TrackStateOf<Floats>& block(std::uint32_t first_slot) { return blocks_[first_slot / kLanes]; }

  void join(Candidate& candidate) {
    owners_[size_] = &candidate;
    set_state(size_++, candidate.state);
  }
  /// Hands the state back to its candidate, and moves the last track into the slot.
  void leave(std::uint32_t slot) {
    owners_[slot]->state = state(slot);
    owners_[slot] = owners_[--size_];
    set_state(slot, state(size_));
  }

  [[nodiscard]] TrackState state(std::uint32_t slot) const {
    TrackState t;
    for (std::size_t m = 0; m < kStateMembers<float>.size(); ++m) {
      t.*kStateMembers<float>[m] =
          (blocks_[slot / kLanes].*kStateMembers<Floats>[m]).lane(slot % kLanes);
    }
    return t;
  }
  void set_state(std::uint32_t slot, const TrackState& t) {
    for (std::size_t m = 0; m < kStateMembers<float>.size(); ++m) {
      (blocks_[slot / kLanes].*kStateMembers<Floats>[m])
          .set_lane(slot % kLanes, t.*kStateMembers<float>[m]);
    }
  }

  void reanchor(std::uint32_t slot, const formulas::Point& inner, const formulas::Point& outer,
                const TrackingModel& model) {
    TrackState t = state(slot);
    formulas::reanchor(t, inner, outer, model);
    block(slot).z.set_lane(slot % kLanes, t.z);
    block(slot).z_offset.set_lane(slot % kLanes, t.z_offset);
  }

 private:
  std::vector<TrackStateOf<Floats>> blocks_;
  std::vector<Candidate*> owners_;
  std::uint32_t size_ = 0;
};

/// One value per slot, for passing between a sweep's vector and scalar phases.
class SlotColumn {
 public:
  explicit SlotColumn(std::size_t capacity) : values_(capacity + kLanes, 0.0F) {}

  float& operator[](std::uint32_t slot) { return values_[slot]; }
  [[nodiscard]] HWY_INLINE Floats vector(std::uint32_t slot) const { return load(&values_[slot]); }
  [[nodiscard]] HWY_INLINE Mask mask(std::uint32_t slot) const { return vector(slot) > 0.0F; }
  [[nodiscard]] bool is_set(std::uint32_t slot) const { return values_[slot] > 0; }
  HWY_INLINE void put(std::uint32_t slot, Floats values) { store(values, &values_[slot]); }
  HWY_INLINE void put(std::uint32_t slot, Mask mask) { put(slot, choose(mask, 1.0F, 0.0F)); }

 private:
  HostArray<float> values_;
};
