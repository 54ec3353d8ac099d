#include <driftlock/core/digits.hpp>

#include <driftlock/base/errors.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace driftlock {

namespace {

std::string fault_in_any_detector(Digit digit) {
  if (digit.pad >= kCellsPerTimeBin) return fmt::format("pad {} is outside every row", digit.pad);
  digit.pad = 0;
  // No detector has more sectors or rows than ALICE's.
  return fault_of(digit, kMaxTimeBin + 1, Detector());
}

}  // namespace

Digits sort_digits(ConstSpan<Digit> list, HostArray<std::uint32_t>* order) {
  Digits digits;
  for (const Digit& digit : list) {
    if (digit.sector >= kSectors || digit.row >= kRows || digit.pad >= kCellsPerTimeBin ||
        digit.time_bin > kMaxTimeBin) {
      throw InputError(
          fmt::format("digit {}: {}", &digit - list.data(), fault_in_any_detector(digit)));
    }
    ++digits.row_start[digit.sector * kRows + digit.row];
  }
  counts_to_starts(digits.row_start);

  HostArray<std::uint64_t> keys(list.size());  // The cell above the position in the list.
  HostArray<std::uint32_t> next = digits.row_start;
  for (std::uint32_t i = 0; i < list.size(); ++i) {
    const Digit& digit = list[i];
    keys[next[digit.sector * kRows + digit.row]++] =
        std::uint64_t{make_cell(digit.time_bin, digit.pad)} << 32 | i;
  }
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    std::sort(keys.begin() + digits.row_start[row], keys.begin() + digits.row_start[row + 1]);
  }

  digits.cell.resize(list.size());
  digits.charge_adc.resize(list.size());
  if (order != nullptr) order->resize(list.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const auto source = static_cast<std::uint32_t>(keys[i]);
    digits.cell[i] = static_cast<Cell>(keys[i] >> 32);
    digits.charge_adc[i] = list[source].charge_adc;
    if (order != nullptr) (*order)[i] = source;
  }
  return digits;
}

void check_layout(const Digits& digits) {
  check_starts("the digits' row index", digits.row_start, kGlobalRows, digits.cell.size());
  if (digits.charge_adc.size() != digits.cell.size()) {
    throw InputError(fmt::format("there are {} digits but {} charges", digits.cell.size(),
                                 digits.charge_adc.size()));
  }
  if (digits.labels.present() && digits.labels.start.size() != digits.cell.size() + 1) {
    throw InputError(fmt::format("there are {} digits but {} label lists", digits.cell.size(),
                                 digits.labels.start.size() - 1));
  }
}

void check_rows(const char* records, ConstSpan<std::uint32_t> row_start,
                const DetectorShape& shape) {
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    if (shape.has_row(row) || row_start[row] == row_start[row + 1]) continue;
    throw InputError(
        fmt::format("{} record {} lies in {}, but the detector has only {} sectors of {} rows",
                    records, row_start[row], describe_row(row), shape.sectors(), shape.rows));
  }
}

std::string fault_of(const Digit& digit, std::uint32_t time_limit, const Detector& detector) {
  if (digit.sector >= detector.sectors()) {
    return fmt::format("sector {} is outside 0 to {}", digit.sector, detector.sectors() - 1);
  }
  if (digit.row >= detector.rows)
    return fmt::format("row {} is outside 0 to {}", digit.row, detector.rows - 1);
  const std::uint32_t pads = detector.row[digit.row].pads;
  if (digit.pad >= pads) {
    return fmt::format("pad {} is outside row {}, which has pads 0 to {}{}", digit.pad, digit.row,
                       pads - 1, detector.is_alice ? " in ALICE's detector" : "");
  }
  if (digit.time_bin >= time_limit) {
    return fmt::format("time bin {} is beyond the last one processed, {} (see run.lastTimeBin)",
                       digit.time_bin, time_limit - 1);
  }
  if (std::isnan(digit.charge_adc)) return "the charge is NaN; it must be finite and not negative";
  if (!std::isfinite(digit.charge_adc) || digit.charge_adc < 0) {
    return fmt::format("the charge is {}; it must be finite and not negative", digit.charge_adc);
  }
  return {};
}

BadDigit::BadDigit(std::size_t index, const std::string& rest)
    : InputError(fmt::format("digit {} {}", index, rest)), index_(index) {}

BadDigit BadDigit::after(std::size_t earlier) const {
  const std::string message = what();
  return {earlier + index_, message.substr(message.find('('))};
}

void refuse_digit(const Digits& digits, std::uint32_t index, std::uint32_t time_limit,
                  const Detector& detector) {
  const std::uint32_t row = group_of(digits.row_start, index);
  const Cell cell = digits.cell[index];
  std::string fault = fault_of(
      {row / kRows, row % kRows, pad_of(cell), time_bin_of(cell), digits.charge_adc[index]},
      time_limit, detector);
  if (fault.empty()) {
    if (index == digits.row_start[row] || digits.cell[index - 1] < cell) {
      throw DeviceFault(fmt::format("digit {} was refused, although it is valid", index));
    }
    fault = digits.cell[index - 1] == cell ? "duplicate digit: the cell already has one"
                                           : "out of order: digits go by sector, row, time and pad";
  }
  throw BadDigit(index, fmt::format("({}, pad {}, time bin {}): {}", describe_row(row),
                                    pad_of(cell), time_bin_of(cell), fault));
}

void check_digits(const Digits& digits, std::uint32_t time_limit, const Detector& detector) {
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    for (std::uint32_t i = digits.row_start[row]; i < digits.row_start[row + 1]; ++i) {
      const Cell cell = digits.cell[i];
      const Digit digit{row / kRows, row % kRows, pad_of(cell), time_bin_of(cell),
                        digits.charge_adc[i]};
      if (!fault_of(digit, time_limit, detector).empty() ||
          (i > digits.row_start[row] && digits.cell[i - 1] >= cell)) {
        refuse_digit(digits, i, time_limit, detector);
      }
    }
  }
}

void resolve_last_time_bin(RunSettings& run, const Digits& digits) {
  if (run.last_time_bin != kAutomaticLastTimeBin) return;
  std::uint32_t last = 1;  // Never 0, which would mean triggered.
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    if (digits.row_start[row] == digits.row_start[row + 1]) continue;
    last = std::max(last, time_bin_of(digits.cell[digits.row_start[row + 1] - 1]));
  }
  run.last_time_bin = static_cast<int>(std::min<std::uint32_t>(last, kMaxLastTimeBin));
}

}  // namespace driftlock
