#pragma once

#include <driftlock/base/memory.hpp>

#include <string_view>

namespace driftlock {

/// Many lists in two columns: list i is `value[start[i]]` up to `value[start[i + 1]]`.
template <template <class> class Column>
struct ListColumns {
  Column<std::uint32_t> start;
  Column<std::uint32_t> value;
};

using ListsView = ListColumns<ConstSpan>;

/// With no `start` at all, the lists are absent, which differs from their being empty.
struct Lists : ListColumns<HostArray> {
  [[nodiscard]] bool present() const { return !start.empty(); }
  ConstSpan<std::uint32_t> operator[](std::size_t list) const {
    return ConstSpan<std::uint32_t>(value).slice(start[list], start[list + 1]);
  }
  template <class Range>
  void push_back(const Range& list) {
    if (start.empty()) start.push_back(0);
    value.insert(value.end(), list.begin(), list.end());
    start.push_back(static_cast<std::uint32_t>(value.size()));
  }
  /// Adds all the lists of `other` at the end.
  void append(const Lists& other);
  bool operator==(const Lists& other) const { return start == other.start && value == other.value; }

  /// Present, but without a list so far.
  static Lists none() { return {{{0}, {}}}; }
};

/// Throws InputError, naming `what`, unless `start` divides `total` items into `groups` groups.
void check_starts(std::string_view what, ConstSpan<std::uint32_t> start, std::size_t groups,
                  std::size_t total);

/// The group that holds `item`, given each group's start.
std::uint32_t group_of(ConstSpan<std::uint32_t> start, std::uint32_t item);

/// Turns counts into starts in place. The last element, whatever it held, becomes the total.
/// Throws InputError if the total does not fit an index.
void counts_to_starts(Span<std::uint32_t> counts);

}  // namespace driftlock
