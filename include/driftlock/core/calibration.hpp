#pragma once

#include <driftlock/base/memory.hpp>
#include <driftlock/core/distortion.hpp>

namespace driftlock {

inline constexpr std::uint16_t kUnitGainCode = 32767;

/// What is known of the detector's imperfections. Each map is empty, or has one entry for every pad
/// or node. The drift velocity and the time origin are `run` settings.
struct Calibration {
  /// Charge corrections in 65,534 steps from 0 to 2.
  HostArray<std::uint16_t> gain_code;
  /// A track may cross a dead pad without that counting as a miss.
  HostArray<std::uint8_t> dead;
  /// By MapNode::index.
  HostArray<Shift> distortion;

  /// Records a pad's measured relative gain, so that clustering divides by it.
  void set_gain(std::uint32_t pad_index, float relative_gain,
                const DetectorShape& shape DRIFTLOCK_OR_ALICE);
  void set_dead(std::uint32_t pad_index, const DetectorShape& shape DRIFTLOCK_OR_ALICE);
};

/// Throws InputError if a map has the wrong length, or a shift is not within kMaxShiftCm.
void validate(const Calibration& calibration, const DetectorShape& shape DRIFTLOCK_OR_ALICE);

/// A pad's position in the maps: by sector, row and pad.
DRIFTLOCK_HOST_DEVICE constexpr std::uint32_t pad_index(std::uint32_t sector,
                                                        const RowGeometry& row, std::uint32_t pad) {
  return sector * row.sector_pads + row.first_pad + pad;
}

DRIFTLOCK_HOST_DEVICE constexpr float gain_factor(std::uint16_t code) {
  return static_cast<float>(2 * code) / 65534.0F;
}

/// The relative gain that a code corrects for.
constexpr float gain_of(std::uint16_t code) { return 1 / gain_factor(code > 0 ? code : 1); }

}  // namespace driftlock
