#pragma once

#include <driftlock/base/errors.hpp>
#include <driftlock/core/geometry.hpp>
#include <driftlock/core/lists.hpp>
#include <driftlock/core/stage_settings.hpp>

namespace driftlock {

/// A digit's place within its row: the time bin above the pad's 8 bits, so that cells compare in
/// the order (time bin, pad).
using Cell = std::uint32_t;

inline constexpr std::uint32_t kCellsPerTimeBin = 256;
inline constexpr std::uint32_t kMaxTimeBin = 0xFFFFFF;

DRIFTLOCK_HOST_DEVICE constexpr Cell make_cell(std::uint32_t time_bin, std::uint32_t pad) {
  return time_bin * kCellsPerTimeBin + pad;
}
DRIFTLOCK_HOST_DEVICE constexpr std::uint32_t time_bin_of(Cell cell) {
  return cell / kCellsPerTimeBin;
}
DRIFTLOCK_HOST_DEVICE constexpr std::uint32_t pad_of(Cell cell) { return cell % kCellsPerTimeBin; }

/// The digits of a frame, strictly ascending in (sector, row, time bin, pad).
struct Digits {
  /// The first digit of each global row, and the total.
  HostArray<std::uint32_t> row_start = HostArray<std::uint32_t>(kGlobalRows + 1, 0);
  HostArray<Cell> cell;
  HostArray<float> charge_adc;
  /// For each digit the particles that made it, the largest contributor first.
  Lists labels;

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(cell.size()); }
};

/// One digit with its whole address, for building frames.
struct Digit {
  std::uint32_t sector;
  std::uint32_t row;
  std::uint32_t pad;
  std::uint32_t time_bin;
  float charge_adc;
};

/// Sorts digits into a frame, keeping duplicates for the back ends to refuse. `order`, if given,
/// receives the position in `list` of each sorted digit. Throws InputError for an address that a
/// frame cannot express.
Digits sort_digits(ConstSpan<Digit> list, HostArray<std::uint32_t>* order = nullptr);

/// Throws InputError unless the columns have matching lengths. It does not look at single digits.
void check_layout(const Digits& digits);

/// Throws InputError if a row that the detector lacks has any of the `records`, such as "digits".
void check_rows(const char* records, ConstSpan<std::uint32_t> row_start,
                const DetectorShape& shape);

/// What is wrong with a digit's address or charge, or nothing. Time bins end before `time_limit`.
std::string fault_of(const Digit& digit, std::uint32_t time_limit,
                     const Detector& detector DRIFTLOCK_OR_ALICE);

class BadDigit : public InputError {
 public:
  BadDigit(std::size_t index, const std::string& rest);
  /// The same error, for a slice that has `earlier` digits of the frame before it.
  [[nodiscard]] BadDigit after(std::size_t earlier) const;

 private:
  std::size_t index_;
};

/// Throws the BadDigit for digit `index`, which a back end has found to be the first bad one.
[[noreturn]] void refuse_digit(const Digits& digits, std::uint32_t index, std::uint32_t time_limit,
                               const Detector& detector DRIFTLOCK_OR_ALICE);

/// Finds the first bad digit on the host, and throws its BadDigit.
void check_digits(const Digits& digits, std::uint32_t time_limit,
                  const Detector& detector DRIFTLOCK_OR_ALICE);

/// Replaces an automatic `run.lastTimeBin` by the time bin of the last digit.
void resolve_last_time_bin(RunSettings& run, const Digits& digits);

}  // namespace driftlock
