#pragma once

#include <driftlock/core/formulas/merging.hpp>

#include <algorithm>

namespace driftlock::reference {

/// Finds the items that may belong to one particle by their members `dz_ds` and `z`. They are
/// sorted by slope within slabs of z, so a search costs the same however long the frame is.
template <class Item>
class SlopeIndex {
 public:
  /// The item's slope and z are finite.
  void add(const Item& item, std::uint32_t id) { entries_.push_back({slab_of(item.z), id, item}); }

  void sort() {
    std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
      return std::pair(a.slab, a.item.dz_ds) < std::pair(b.slab, b.item.dz_ds);
    });
  }

  /// Calls `visit(item, id)`, in no fixed order, for those within `max_slope` and kMaxPartnerZCm
  /// that pass `is_alike(item)`. That is asked first, so it should be cheap and seldom true.
  template <class Predicate, class Visit>
  void for_each_near(float dz_ds, float z, float max_slope, Predicate is_alike, Visit visit) const {
    const int last_slab = slab_of(z + (kMaxPartnerZCm + 1));
    for (int slab = slab_of(z - (kMaxPartnerZCm + 1)); slab <= last_slab; ++slab) {
      auto next = std::partition_point(entries_.begin(), entries_.end(), [&](const Entry& e) {
        return e.slab != slab ? e.slab < slab : dz_ds - e.item.dz_ds > max_slope;
      });
      for (; next != entries_.end() && next->slab == slab && next->item.dz_ds - dz_ds <= max_slope;
           ++next) {
        if (is_alike(next->item) && std::fabs(z - next->item.z) <= kMaxPartnerZCm)
          visit(next->item, next->id);
      }
    }
  }

 private:
  struct Entry {
    int slab;
    std::uint32_t id;
    Item item;
  };

  static int slab_of(float z) {
    return static_cast<int>(std::floor(std::clamp(z / kMaxPartnerZCm, -1e6F, 1e6F)));
  }

  std::vector<Entry> entries_;
};

}  // namespace driftlock::reference
