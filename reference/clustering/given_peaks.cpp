#include "reference/clustering/given_peaks.hpp"

#include <driftlock/core/formulas.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace driftlock::reference {

std::uint32_t take_given_peaks(const RowTask& task, const TileExtent& extent, std::int32_t origin,
                               std::int32_t* peaks, std::uint32_t count) {
  const auto has_other_masks = [&](std::int32_t place) {
    const std::uint32_t owner = task.fragments.owner_of((place + origin) / kStride);
    return owner != extent.fragment && extent.noisy &&
           std::ranges::any_of(*extent.noisy, [&](std::uint32_t since) {
             return (since <= owner) != (since <= extent.fragment);
           });
  };
  std::int32_t* end = std::remove_if(peaks, peaks + count, std::not_fn(has_other_masks));

  constexpr auto kHalo = static_cast<std::int32_t>(kHaloBins);
  const ConstSpan<Cell> given = task.given_peaks->row(task.global_row);
  for (const Cell* cell =
           std::ranges::lower_bound(given, make_cell(std::max(extent.first_bin - kHalo, 0), 0));
       cell != given.end() && std::cmp_less(time_bin_of(*cell), extent.end_bin + kHalo); ++cell) {
    const auto place = static_cast<std::int32_t>(time_bin_of(*cell) * kStride + pad_of(*cell));
    if (!has_other_masks(place - origin)) *end++ = place - origin;
  }
  std::sort(peaks, end);
  return static_cast<std::uint32_t>(end - peaks);
}

void refuse_empty_peaks(const PeakCells& peaks, const Digits& digits,
                        const Calibration& calibration, const Detector& detector) {
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    const Cell* const first = digits.cell.data() + digits.row_start[row];
    const Cell* const last = digits.cell.data() + digits.row_start[row + 1];
    for (std::uint32_t i = peaks.row_start[row]; i < peaks.row_start[row + 1]; ++i) {
      const Cell cell = peaks.cell[i];
      const float adc = digits.charge_adc[std::lower_bound(first, last, cell) - digits.cell.data()];
      const float gain = calibration.gain_code.empty()
                             ? 1
                             : gain_factor(calibration.gain_code[pad_index(
                                   row / kRows, detector.row[row % kRows], pad_of(cell))]);
      if (formulas::scaled_charge(adc, gain) >= 1) continue;
      throw InputError(fmt::format("peak {} ({}, pad {}, time bin {}) has no charge", i,
                                   describe_row(row), pad_of(cell), time_bin_of(cell)));
    }
  }
}

}  // namespace driftlock::reference
