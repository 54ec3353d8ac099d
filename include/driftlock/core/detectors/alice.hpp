#pragma once

// The numbers of ALICE's TPC, for code that serves only that detector, such as the reader of its
// raw pages or a back end that takes no other.

#include <driftlock/core/geometry.hpp>

namespace driftlock {

inline constexpr std::uint32_t kSectorsPerSide = DetectorShape().sectors_per_side;
inline constexpr std::uint32_t kMaxPadsPerRow = DetectorShape().widest_row_pads;
inline constexpr std::uint32_t kPadsPerSector = DetectorShape().sector_pads;
inline constexpr std::uint32_t kPads = DetectorShape().pads();

inline constexpr float kPadPlaneZCm = DetectorShape().drift_length_cm;
inline constexpr float kActiveLengthCm = DetectorShape().active_length_cm;
inline constexpr float kSinSectorAngle = DetectorShape().sin_sector;
inline constexpr float kCosSectorAngle = DetectorShape().cos_sector;
inline constexpr float kTanHalfSector = DetectorShape().tan_half_sector;

/// The rows of one sector, from the inside out.
const std::array<RowGeometry, kRows>& row_geometry();

/// Of the ten read-out regions. For the one after the last, it is kRows.
std::uint32_t first_row_of_region(std::uint32_t region);

/// The first row of a read-out chamber. For kChambers it is kRows.
DRIFTLOCK_HOST_DEVICE constexpr std::uint32_t first_row_of(std::uint32_t chamber) {
  return DetectorShape().chamber_start[chamber];
}

DRIFTLOCK_HOST_DEVICE constexpr float side_sign(std::uint32_t sector) {
  return DetectorShape().side_sign(sector);
}

DRIFTLOCK_HOST_DEVICE constexpr std::uint32_t neighbour_sector(std::uint32_t sector, int steps) {
  return DetectorShape().neighbour(sector, steps);
}

}  // namespace driftlock
