#pragma once

// The conversions of packed numbers in docs/compression.md: steps 3, 6 and 10.

#include <driftlock/core/compressed.hpp>
#include <driftlock/core/formulas.hpp>

namespace driftlock::formulas {

// A value that truncation rounds ends below its limit. The limits are O2's, in ADC counts for the
// charges and in packed units for the widths.
inline constexpr std::uint32_t kPeakChargeLimit = 1024;
inline constexpr std::uint32_t kTotalChargeLimit = 25600;
inline constexpr std::uint32_t kWidthLimit = 256;
/// A shifted time stays within this many time bins if the frame is triggered. That is somewhat more
/// than the longest drift takes.
inline constexpr std::int32_t kLastTriggeredShiftBin = 600;

/// Rounds `value` to `bits` significant bits, with halves going up, and holds the result below
/// `limit`. If `bits` is 0, or the value has no more bits than that, it stays as it is.
DRIFTLOCK_FORMULA std::uint32_t truncated(std::uint32_t value, int bits, std::uint32_t limit) {
  // As a float, a whole number has its length in its exponent.
  constexpr int kFractionBits = 23;
  constexpr int kExponentLessLength = 126;
  const auto exponent = std::bit_cast<std::int32_t>(static_cast<float>(value)) >> kFractionBits;
  const int dropped = exponent - kExponentLessLength - bits;
  const std::uint32_t unit = 1U << (dropped > 0 ? dropped : 0);
  const std::uint32_t rounded = (value + unit / 2) & ~(unit - 1);
  const std::uint32_t bounded = rounded < limit ? rounded : limit - 1;
  return bits == 0 || dropped <= 0 ? value : bounded;
}

/// Step 6, truncation. Apply it only once: a value that was held below its limit has more bits than
/// are kept, so it would be rounded again.
DRIFTLOCK_FORMULA Cluster truncated(Cluster c, const CompressSettings& settings) {
  const bool on = (settings.modes & kModeTruncation) != 0;
  const int charge_bits = on ? settings.charge_bits : 0;
  const int width_bits = on ? settings.width_bits : 0;
  c.qmax = static_cast<std::uint16_t>(truncated(c.qmax, charge_bits, kPeakChargeLimit));
  c.qtot = static_cast<std::uint16_t>(truncated(c.qtot, charge_bits, kTotalChargeLimit));
  c.sigma_pad_packed =
      static_cast<std::uint8_t>(truncated(c.sigma_pad_packed, width_bits, kWidthLimit));
  c.sigma_time_packed =
      static_cast<std::uint8_t>(truncated(c.sigma_time_packed, width_bits, kWidthLimit));
  return c;
}

/// A row of `sector` as the predictor sees it.
DRIFTLOCK_FORMULA ModelRow<float> model_row(const RowGeometry& row, std::uint32_t sector,
                                            const DetectorShape& shape DRIFTLOCK_OR_ALICE) {
  return {row.x_cm, row.pad_width_cm * shape.side_sign(sector),
          0.5F * static_cast<float>(row.pads)};
}

/// The predicted packed time. `first_time` is that of the chain's first cluster, and `offset` is
/// the time that `predict` gives.
DRIFTLOCK_FORMULA std::uint32_t predicted_time(std::uint32_t first_time, float offset) {
  const std::int32_t time =
      static_cast<std::int32_t>(first_time) + static_cast<std::int32_t>(offset);
  return time > 0 ? static_cast<std::uint32_t>(time) : 0;
}

/// A cluster's position as the predictor takes it.
DRIFTLOCK_FORMULA PackedPosition<float> chain_position(std::uint32_t pad, std::uint32_t time,
                                                       std::uint32_t first_time) {
  return {static_cast<float>(pad), static_cast<float>(time) - static_cast<float>(first_time)};
}

/// Step 10, time shift: adds `decode.timeShift` to a packed time, and keeps that within the frame.
DRIFTLOCK_FORMULA std::uint32_t shifted_time(std::uint32_t time, float shift_bins,
                                             std::int32_t last_time_bin) {
  if (shift_bins == 0) return time;
  const std::int32_t last = last_time_bin == kTriggered ? kLastTriggeredShiftBin : last_time_bin;
  return static_cast<std::uint32_t>(clamped(static_cast<float>(time) + pack_position(shift_bins),
                                            0.0F, static_cast<float>(last) * kPositionUnits));
}

}  // namespace driftlock::formulas
