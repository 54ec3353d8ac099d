#pragma once

#include <driftlock/core/truth.hpp>

namespace driftlock::harness {

/// The truth's crossings by row and time. The truth must outlast it.
class RowCrossings {
 public:
  struct Entry {
    float time_bin;
    std::uint32_t index;  ///< Among the truth's crossings.
  };

  explicit RowCrossings(const Truth& truth);

  /// Those of a row within `reach` bins of a time, ascending.
  [[nodiscard]] ConstSpan<Entry> near(std::uint32_t global_row, float time_bin, float reach) const;

  /// Whether another lies within 3 pads and 3 time bins.
  [[nodiscard]] bool is_overlapped(const Crossing& crossing) const;
  /// Crossings per 1000 cells of the row, within 25 time bins.
  [[nodiscard]] double occupancy(std::uint32_t global_row, float time_bin) const;

 private:
  const Truth& truth_;
  HostArray<std::uint32_t> row_start_;
  HostArray<Entry> entries_;
};

std::uint32_t global_row_of(const Crossing& crossing);

}  // namespace driftlock::harness
