#pragma once

#include <driftlock/core/geometry.hpp>
#include <driftlock/core/lists.hpp>
#include <driftlock/core/truth.hpp>

namespace driftlock::harness {

/// The truth's crossings by row and time.
class RowCrossings {
 public:
  struct Entry {
    float time_bin;
    std::uint32_t index;  ///< Among the truth's crossings.
    float pad;
  };

  explicit RowCrossings(const Truth& truth, const Detector& detector DRIFTLOCK_OR_ALICE);

  [[nodiscard]] const Detector& detector() const { return detector_; }

  /// Those of a row within `reach` bins of a time, ascending.
  [[nodiscard]] ConstSpan<Entry> near(std::uint32_t global_row, float time_bin, float reach) const;

  /// Whether another lies within 3 pads and 3 time bins.
  [[nodiscard]] bool is_overlapped(const Crossing& crossing) const;
  /// Crossings per 1000 cells of the row, within 25 time bins.
  [[nodiscard]] double occupancy(std::uint32_t global_row, float time_bin) const;

  // The same two for one of the truth's crossings. They were worked out row by row, which is far
  // quicker for a large frame than to search for each in the truth's order.
  [[nodiscard]] bool is_overlapped_at(std::uint32_t index) const { return is_overlapped_[index]; }
  [[nodiscard]] double occupancy_at(std::uint32_t index) const { return occupancy_[index]; }

 private:
  Detector detector_;
  std::vector<bool> is_overlapped_;
  HostArray<double> occupancy_;
  HostArray<std::uint32_t> row_start_;
  HostArray<Entry> entries_;
};

std::uint32_t global_row_of(const Crossing& crossing);

/// For each global row the indices of its crossings, ascending.
Lists crossings_by_row(const Truth& truth);

}  // namespace driftlock::harness
