#pragma once

// What the peak finder hands to the cluster builder. docs/steps.md describes both.

#include <driftlock/core/digits.hpp>

namespace driftlock {

/// The cells that are peaks, in the order of their digits.
struct PeakCells {
  /// The first peak of each global row, and the total.
  HostArray<std::uint32_t> row_start = HostArray<std::uint32_t>(kGlobalRows + 1, 0);
  HostArray<Cell> cell;

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(cell.size()); }
  [[nodiscard]] ConstSpan<Cell> row(std::uint32_t global_row) const {
    return ConstSpan<Cell>(cell).slice(row_start[global_row], row_start[global_row + 1]);
  }
  bool operator==(const PeakCells&) const = default;
};

/// The peaks of a finder that gives the indices of their digits, which must ascend.
PeakCells peaks_at(const Digits& digits, ConstSpan<std::uint32_t> indices);

/// Throws InputError unless the columns have matching lengths.
void check_layout(const PeakCells& peaks);

/// Throws InputError unless the peaks ascend, each is one of the digits, and no two are neighbours.
void validate(const PeakCells& peaks, const Digits& digits);

}  // namespace driftlock
