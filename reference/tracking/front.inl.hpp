// The bookkeeping of steps 5 to 7 and 10 of docs/tracking.md.
//
// A *sweep* moves many tracks through a sector together, row by row, with one track in each SIMD
// lane. The tracks that are under way form its *front*, and a track's place in the front is its
// *slot*. A track joins at its own first row and leaves when it ends, so the lanes stay full and
// all of them work on the hits of one row.

#if defined(DRIFTLOCK_REFERENCE_FRONT) == defined(HWY_TARGET_TOGGLE)
#ifdef DRIFTLOCK_REFERENCE_FRONT
#undef DRIFTLOCK_REFERENCE_FRONT
#else
#define DRIFTLOCK_REFERENCE_FRONT
#endif

#include "reference/simd/lanes.inl.hpp"
#include "reference/tracking/candidate.hpp"

DRIFTLOCK_BEGIN_LANES

/// The members of kLanes candidates that change from row to row, with one candidate in each lane.
/// Counts and rows are floats too, so that the state's masks apply to them. They are small, and so
/// stay exact.
struct CandidateLanes {
  TrackStateOf<Floats> state;
  Floats hits, misses, first_row, last_row, seed_end_row;
  YZ<Floats> seed_end;

  void set(std::uint32_t lane, Candidate& c) {
    for_each_member(c, [lane](Floats& all, auto own) HWY_ATTR { all.set_lane(lane, own); });
  }
  void get(std::uint32_t lane, Candidate& c) {
    for_each_member(
        c, [lane]<class T>(const Floats& all, T& own) HWY_ATTR { own = T(all.lane(lane)); });
  }
  void copy(std::uint32_t lane, CandidateLanes& source, std::uint32_t source_lane) {
    for_each_member(source, [=](Floats& all, const Floats& from)
                                HWY_ATTR { all.set_lane(lane, from.lane(source_lane)); });
  }

 private:
  /// Calls `visit` with each member and its namesake in `c`, a Candidate or other CandidateLanes.
  template <class Other, class Visit>
  HWY_INLINE void for_each_member(Other& c, Visit visit) {
#pragma GCC unroll 32
    for (std::size_t m = 0; m < kStateMembers<float>.size(); ++m) {
      visit(state.*kStateMembers<Floats>[m], c.state.*kStateMembers<decltype(c.state.x)>[m]);
    }
    visit(hits, c.hits);
    visit(misses, c.misses);
    visit(first_row, c.first_row);
    visit(last_row, c.last_row);
    visit(seed_end_row, c.seed_end_row);
    visit(seed_end.y, c.seed_end.y);
    visit(seed_end.z, c.seed_end.z);
  }
};

/// The tracks that are under way, packed into the first `size()` slots.
class Front {
 public:
  explicit Front(std::size_t capacity) : blocks_(capacity / kLanes + 1), owners_(capacity) {}

  [[nodiscard]] std::uint32_t size() const { return size_; }
  /// The candidate in a slot. Those members that its lane holds are stale until it leaves.
  [[nodiscard]] Candidate& owner(std::uint32_t slot) const { return *owners_[slot]; }
  /// The kLanes consecutive slots that `slot` is among.
  CandidateLanes& block(std::uint32_t slot) { return blocks_[slot / kLanes]; }
  /// Which lanes of the block from `first_slot` hold a track.
  [[nodiscard]] HWY_INLINE Mask in_use(std::uint32_t first_slot) const {
    return {hn::FirstN(kFloat, std::min(kLanes, size_ - first_slot))};
  }

  void join(Candidate& candidate) {
    owners_[size_] = &candidate;
    block(size_).set(size_ % kLanes, candidate);
    ++size_;
  }
  /// Brings the slot's candidate up to date, and moves the last track into the slot.
  void leave(std::uint32_t slot) {
    update_owner(slot);
    if (slot == --size_) return;
    owners_[slot] = owners_[size_];
    block(slot).copy(slot % kLanes, block(size_), size_ % kLanes);
  }

  /// Runs the scalar formula on one lane.
  void reanchor(std::uint32_t slot, const formulas::Point& inner, const formulas::Point& outer,
                const TrackingModel& model) {
    TrackState& t = update_owner(slot).state;
    formulas::reanchor(t, inner, outer, model);
    block(slot).state.z.set_lane(slot % kLanes, t.z);
    block(slot).state.z_offset.set_lane(slot % kLanes, t.z_offset);
  }

 private:
  Candidate& update_owner(std::uint32_t slot) {
    block(slot).get(slot % kLanes, owner(slot));
    return owner(slot);
  }

  std::vector<CandidateLanes> blocks_;
  std::vector<Candidate*> owners_;
  std::uint32_t size_ = 0;
};

/// One value per slot, for passing between a sweep's vector and scalar phases.
template <class T>
class SlotColumn {
 public:
  explicit SlotColumn(std::size_t capacity) : values_(capacity + kLanes, 0) {}

  T& operator[](std::uint32_t slot) { return values_[slot]; }
  [[nodiscard]] HWY_INLINE auto vector(std::uint32_t slot) const { return load(&values_[slot]); }
  template <class Vector>
  HWY_INLINE void put(std::uint32_t slot, Vector values) {
    store(values, &values_[slot]);
  }

 private:
  HostArray<T> values_;
};

/// The few slots that need more work after a row, in ascending order.
class SlotList {
 public:
  explicit SlotList(std::size_t capacity) : slots_(capacity + kLanes) {}

  HWY_INLINE void add(std::uint32_t first_slot, Mask lanes) {
    size_ += store_chosen(hn::Iota(kInt, 0) + ints(static_cast<std::int32_t>(first_slot)),
                          as_int_mask(lanes), &slots_[size_]);
  }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  /// Takes the highest slot. A track that leaves is replaced by the front's last, and in this order
  /// that is never one that is still on the list.
  std::uint32_t take() { return slots_[--size_]; }

 private:
  HostArray<std::int32_t> slots_;
  std::uint32_t size_ = 0;
};

DRIFTLOCK_END_LANES

#endif
