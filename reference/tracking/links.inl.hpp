// Step 2 of docs/tracking.md, with one hit in each SIMD lane. Consecutive hits of a row lie at
// about the same z, so the windows of all lanes together cover one short run of another row's hits.

#if defined(DRIFTLOCK_REFERENCE_LINKS) == defined(HWY_TARGET_TOGGLE)
#ifdef DRIFTLOCK_REFERENCE_LINKS
#undef DRIFTLOCK_REFERENCE_LINKS
#else
#define DRIFTLOCK_REFERENCE_LINKS
#endif

#include "reference/simd/lanes.inl.hpp"
#include "reference/tracking/candidate.hpp"

DRIFTLOCK_BEGIN_LANES

/// For each lane, one hit in its window, with that hit's offset from the lane's own. A lane that
/// has no hit left gets an infinite offset in y, so that its cost is never the least.
struct Partner {
  YZ<Floats> offset;
  Ints id;
};

/// The hits of another row that lie in each lane's window, by ascending id.
class Partners {
 public:
  Partners(const SectorHits& hits, std::uint32_t row, std::uint32_t other_row,
           const LinkSettings& settings)
      : row_(hits.rows[other_row]),
        dx_(hits.detector->row[other_row].x_cm - hits.detector->row[row].x_cm),
        y_scale_(hits.detector->row[other_row].x_cm / hits.detector->row[row].x_cm),
        z_scale_(settings.slope > 0 ? 1 : y_scale_),
        y_reach_(settings.window),
        z_reach_(settings.slope > 0 ? settings.slope * std::fabs(dx_) : settings.window) {
    list_.reserve(kLanes);
  }

  /// Lists the partners of the hits `own`, which fill the first `lanes` lanes and descend in z.
  HWY_INLINE void collect(const YZ<Floats>& own, std::uint32_t lanes) {
    const YZ<Floats> low{own.y * y_scale_ - y_reach_, own.z * z_scale_ - z_reach_};
    const YZ<Floats> high{own.y * y_scale_ + y_reach_, own.z * z_scale_ + z_reach_};
    const float z_bottom = low.z.lane(lanes - 1);
    list_.clear();
    for (std::uint32_t first = row_.scan_start(high.z.lane(0));
         first < row_.count && row_.z[first] >= z_bottom; first += kLanes) {
      Ints inside = ints(0);  // Bit k tells whether hit `first + k` is in the lane's window.
      for (std::uint32_t k = 0; k < kLanes; ++k) {
        const YZ<Floats> hit{row_.y[first + k], row_.z[first + k]};
        const Mask is_in = hit.y >= low.y && hit.y <= high.y && hit.z >= low.z && hit.z <= high.z;
        inside = hn::IfThenElse(as_int_mask(is_in), inside | ints(1 << k), inside);
      }
      append(first, hn::IfThenElseZero(hn::FirstN(kInt, lanes), inside), own);
    }
  }

  [[nodiscard]] float dx() const { return dx_; }
  [[nodiscard]] ConstSpan<Partner> list() const { return list_; }

 private:
  /// Adds a Partner for each lane's lowest bit of `inside`, and repeats until no bit is left.
  HWY_INLINE void append(std::uint32_t first, Ints inside, const YZ<Floats>& own) {
    for (; !hn::AllTrue(kInt, inside == ints(0)); inside = without_lowest_bit(inside)) {
      const Ints k = hn::Max(lowest_bit(inside), ints(0));
      const auto pick = hn::IndicesFromVec(kFloat, k);
      const YZ<Floats> hit{hn::TableLookupLanes(load(row_.y + first).raw, pick),
                           hn::TableLookupLanes(load(row_.z + first).raw, pick)};
      const Mask none = as_mask(inside == ints(0));
      list_.push_back(
          {{choose(none, std::numeric_limits<float>::infinity(), hit.y - own.y), hit.z - own.z},
           k + ints(static_cast<std::int32_t>(row_.first_id + first))});
    }
  }

  RowHits row_;
  float dx_, y_scale_, z_scale_, y_reach_, z_reach_;
  std::vector<Partner> list_;
};

/// Step 2, links. Both lists ascend, so the first pair of least cost has the lowest ids.
inline void link_row(const SectorHits& hits, std::uint32_t row, const LinkSettings& settings,
                     SectorLinks& links) {
  const RowHits& middle = hits.rows[row];
  Partners upper(hits, row, row + kLinkRows, settings);
  Partners lower(hits, row, row - kLinkRows, settings);
  const float max_cost = kMaxKink * (upper.dx() * upper.dx() + lower.dx() * lower.dx());
  for (std::uint32_t i = 0; i < middle.count; i += kLanes) {
    const std::uint32_t lanes = std::min(kLanes, middle.count - i);
    const YZ<Floats> own{load(middle.y + i), load(middle.z + i)};
    upper.collect(own, lanes);
    lower.collect(own, lanes);
    Floats least = max_cost;
    Ints up = ints(static_cast<std::int32_t>(kNoIndex));
    Ints down = up;
    for (const Partner& above : upper.list()) {
      for (const Partner& below : lower.list()) {
        const Floats cost = kink(above.offset, below.offset, upper.dx(), lower.dx());
        const Mask better = cost < least;
        least = choose(better, cost, least);
        up = choose(better, above.id, up);
        down = choose(better, below.id, down);
      }
    }
    const std::uint32_t slot = middle.first_id - links.first_id + i;
    store_first(up, lanes, &links.up[slot]);
    store_first(down, lanes, &links.down[slot]);
  }
}

DRIFTLOCK_END_LANES

#endif
