#include <driftlock/core/peak_cells.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace driftlock {
namespace {

/// Whether one of `earlier`, which ascend and lie before `cell`, is in the cell's inner ring.
bool has_earlier_neighbour(Cell cell, ConstSpan<Cell> earlier) {
  if (earlier.empty()) return false;
  if (earlier[earlier.size() - 1] + 1 == cell) return true;
  if (cell < kCellsPerTimeBin) return false;
  const Cell same_pad = cell - kCellsPerTimeBin;
  const Cell* const near = std::ranges::lower_bound(earlier, std::max<Cell>(same_pad, 1) - 1);
  return near != earlier.end() && *near <= same_pad + 1;
}

const char* fault_of_peak(ConstSpan<Cell> peaks, std::size_t i, ConstSpan<Cell> digits) {
  if (i > 0 && peaks[i] <= peaks[i - 1]) return "is out of order, or is listed twice";
  if (!std::ranges::binary_search(digits, peaks[i])) return "has no digit";
  return has_earlier_neighbour(peaks[i], peaks.slice(0, i)) ? "is next to another peak" : nullptr;
}

}  // namespace

PeakCells peaks_at(const Digits& digits, ConstSpan<std::uint32_t> indices) {
  PeakCells peaks;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] >= digits.size() || (i > 0 && indices[i] <= indices[i - 1])) {
      throw InputError(
          fmt::format("peak {} is digit {}, which is out of order or not among the {} digits", i,
                      indices[i], digits.size()));
    }
    peaks.cell.push_back(digits.cell[indices[i]]);
  }
  for (std::uint32_t row = 0; row <= kGlobalRows; ++row)
    peaks.row_start[row] =
        std::ranges::lower_bound(indices, digits.row_start[row]) - indices.begin();
  return peaks;
}

void check_layout(const PeakCells& peaks) {
  check_starts("the peak cells' row index", peaks.row_start, kGlobalRows, peaks.size());
}

void validate(const PeakCells& peaks, const Digits& digits) {
  check_layout(peaks);
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    const ConstSpan<Cell> own = peaks.row(row);
    const ConstSpan<Cell> cells =
        ConstSpan<Cell>(digits.cell).slice(digits.row_start[row], digits.row_start[row + 1]);
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (const char* const fault = fault_of_peak(own, i, cells)) {
        throw InputError(fmt::format("peak {} ({}, pad {}, time bin {}) {}",
                                     peaks.row_start[row] + i, describe_row(row), pad_of(own[i]),
                                     time_bin_of(own[i]), fault));
      }
    }
  }
}

}  // namespace driftlock
