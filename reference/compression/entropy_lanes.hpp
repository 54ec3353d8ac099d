#pragma once

// The reference walks through several chunks together, one in each SIMD lane, so that it can do
// step 3 of docs/entropy-coding.md, contexts, for all of them at once.

#include "src/core/entropy/chunk_cursor.hpp"

#include <cstring>

namespace driftlock::reference {

/// A group of lanes fills a vector of 128 bits, which every 64-bit processor has.
inline constexpr std::size_t kGroupLanes = 8;
using Group = std::int16_t __attribute__((vector_size(2 * kGroupLanes)));

/// One number for each lane of `kGroups` groups.
template <std::size_t kGroups>
struct alignas(32) LaneNumbers : std::array<std::int16_t, kGroups * kGroupLanes> {
  [[nodiscard]] DRIFTLOCK_FORMULA Group group(std::size_t i) const {
    Group numbers;
    std::memcpy(&numbers, this->data() + i * kGroupLanes, sizeof numbers);
    return numbers;
  }
  DRIFTLOCK_FORMULA void set_group(std::size_t i, Group numbers) {
    std::memcpy(this->data() + i * kGroupLanes, &numbers, sizeof numbers);
  }
};

/// What the contexts need to know about the cluster that each lane's cursor is at.
template <std::size_t kGroups>
struct LanePlaces {
  template <class Cursor>
  explicit LanePlaces(const std::vector<Cursor>& cursors)
      : active_lanes((1U << cursors.size()) - 1) {
    for (std::size_t lane = 0; lane < cursors.size(); ++lane)
      in_chain[lane] = cursors[lane].of_chains();
  }

  /// Moves a lane's cursor to its next cluster. Returns false at the end of its chunk.
  template <class Cursor>
  DRIFTLOCK_FORMULA bool advance(std::size_t lane, Cursor& cursor) {
    if (!cursor.advance()) [[unlikely]] {
      active_lanes &= ~(1U << lane);
      active[lane] = has_position[lane] = 0;
      return false;
    }
    row[lane] = cursor.row() % 256;
    // From a chain's third cluster on, only the row changes.
    if (cursor.has_step() && opens[lane] == 0) [[likely]]
      return true;
    active[lane] = 1;
    opens[lane] = !cursor.has_step();
    has_position[lane] = cursor.has_position();
    unattached_table[lane] = cursor.time_difference_table();
    return true;
  }

  template <class Visit>
  DRIFTLOCK_FORMULA void for_each_active(Visit visit) const {
    for (std::uint32_t rest = active_lanes; rest != 0; rest &= rest - 1)
      visit(std::countr_zero(rest));
  }

  std::uint32_t active_lanes;  ///< One bit for each lane.
  /// The first four hold 0 or 1. `opens` is 1 unless the cluster follows another of its chain.
  LaneNumbers<kGroups> active{}, in_chain{}, opens{}, has_position{}, row{}, unattached_table{};
};

}  // namespace driftlock::reference
