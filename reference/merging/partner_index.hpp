#pragma once

// The search for partners in steps 2 and 7 of docs/merging.md.

#include <driftlock/core/formulas/merging.hpp>

#include <algorithm>

namespace driftlock::reference {

/// Finds the items that may belong to one particle by a key, such as the slope, and by their
/// member `z`. They are sorted by key within slabs of z, so a search costs the same however long
/// the frame is.
template <class Item>
class PartnerIndex {
 public:
  /// The key and the item's z must be finite.
  void add(float key, const Item& item, std::uint32_t id) {
    entries_.push_back({slab_of(item.z), key, id, item});
  }

  /// Call this once, after the last `add` and before the first search.
  void sort() {
    std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
      return std::pair(a.slab, a.key) < std::pair(b.slab, b.key);
    });
    for (std::uint32_t i = 0; i < entries_.size(); ++i) {
      keys_.push_back(entries_[i].key);
      if (slabs_.empty() || slabs_.back().number != entries_[i].slab) {
        slabs_.push_back({entries_[i].slab, i, 0});
      }
      ++slabs_.back().count;
    }
  }

  /// Calls `visit(item, id)`, in no fixed order, for those within `reach` and kMaxPartnerZCm
  /// that pass `is_alike(item)`. That is asked first, so it should be cheap and seldom true.
  template <class Predicate, class Visit>
  void for_each_near(float key, float z, float reach, Predicate is_alike, Visit visit) const {
    const int last_slab = slab_of(z + kSearchZCm);
    auto slab = std::ranges::lower_bound(slabs_, slab_of(z - kSearchZCm), {}, &Slab::number);
    for (; slab != slabs_.end() && slab->number <= last_slab; ++slab) {
      std::uint32_t next = first_not(*slab, [=](float s) { return key - s > reach; });
      const std::uint32_t end = first_not(*slab, [=](float s) { return s - key <= reach; });
      while (next < end) {
        // Items are listed first and visited afterwards, so that the many that fail cost no branch.
        std::array<std::uint32_t, kItemsPerList> alike;
        std::uint32_t count = 0;
        for (const auto last = std::min<std::uint32_t>(end, next + alike.size()); next < last;
             ++next) {
          const Item& item = entries_[next].item;
          alike[count] = next;
          count += static_cast<std::uint32_t>(is_alike(item)) &
                   static_cast<std::uint32_t>(std::fabs(z - item.z) <= kMaxPartnerZCm);
        }
        for (std::uint32_t i = 0; i < count; ++i) {
          visit(entries_[alike[i]].item, entries_[alike[i]].id);
        }
      }
    }
  }

 private:
  /// One cm more than the limit, so that rounding cannot hide a slab.
  static constexpr float kSearchZCm = kMaxPartnerZCm + 1;
  /// Keeps the slab of an absurd z within an `int`.
  static constexpr float kFurthestSlab = 1e6F;
  static constexpr std::size_t kItemsPerList = 64;

  struct Entry {
    int slab;
    float key;
    std::uint32_t id;
    Item item;
  };

  struct Slab {
    int number;
    std::uint32_t first, count;
  };

  /// std::partition_point over a slab's keys, without its unpredictable branches.
  template <class Predicate>
  [[nodiscard]] std::uint32_t first_not(const Slab& slab, Predicate holds) const {
    std::uint32_t first = slab.first;
    for (std::uint32_t count = slab.count; count > 1; count -= count / 2) {
      first += count / 2 * static_cast<std::uint32_t>(holds(keys_[first + count / 2 - 1]));
    }
    return first + static_cast<std::uint32_t>(holds(keys_[first]));
  }

  static int slab_of(float z) {
    return static_cast<int>(
        std::floor(std::clamp(z / kMaxPartnerZCm, -kFurthestSlab, kFurthestSlab)));
  }

  std::vector<Entry> entries_;
  std::vector<float> keys_;
  std::vector<Slab> slabs_;  ///< Those that are not empty.
};

}  // namespace driftlock::reference
