#pragma once

// The ALICE TPC of LHC Run 3. docs/detector.md describes the frames and the pad plane.

#include <driftlock/base/portability.hpp>

#include <array>
#include <cstdint>
#include <string>

namespace driftlock {

inline constexpr std::uint32_t kSectors = 36;
inline constexpr std::uint32_t kSectorsPerSide = 18;
inline constexpr std::uint32_t kRows = 152;
/// Rows of the whole detector, numbered sector after sector.
inline constexpr std::uint32_t kGlobalRows = kSectors * kRows;
/// A sector's rows fall into regions, each with one size of pad and one read-out unit.
inline constexpr std::uint32_t kRegions = 10;
inline constexpr std::uint32_t kMaxPadsPerRow = 138;
inline constexpr std::uint32_t kPadsPerSector = 14560;
inline constexpr std::uint32_t kPads = kSectors * kPadsPerSector;

inline constexpr float kPadPlaneZCm = 250.0F;
inline constexpr float kActiveLengthCm = 249.725F;
inline constexpr float kSinSectorAngle = 0.342020143F;  // 20 degrees
inline constexpr float kCosSectorAngle = 0.939692621F;
inline constexpr float kTanHalfSector = 0.176326981F;
inline constexpr float kNominalFieldKg = 5.00668F;
/// Curvature in 1/cm is minus this, times the field in kG, times q/pT in c/GeV.
inline constexpr float kCurvaturePerKg = 0.000299792458F;

struct RowGeometry {
  float x_cm;
  float pad_width_cm;
  float pad_height_cm;
  float half_width_cm;  ///< From the centre line to the sector boundary.
  std::uint32_t pads;
  std::uint32_t first_pad;  ///< Index of pad 0 among the pads of the sector.
};

/// The rows of one sector, from the inside out. All sectors are alike.
const std::array<RowGeometry, kRows>& row_geometry();

/// Of the region after the last, kRows.
std::uint32_t first_row_of_region(std::uint32_t region);

/// +1 on side A (z > 0), -1 on side C.
DRIFTLOCK_HOST_DEVICE constexpr float side_sign(std::uint32_t sector) {
  return sector < kSectorsPerSide ? 1.0F : -1.0F;
}

/// The sector `steps` further in azimuth on the same side, for steps from -18 upward.
DRIFTLOCK_HOST_DEVICE constexpr std::uint32_t neighbour_sector(std::uint32_t sector, int steps) {
  const std::uint32_t first = sector < kSectorsPerSide ? 0 : kSectorsPerSide;
  return first + (sector + kSectorsPerSide + static_cast<std::uint32_t>(steps)) % kSectorsPerSide;
}

/// "sector 3, row 17", for messages.
std::string describe_row(std::uint32_t global_row);

}  // namespace driftlock
