#pragma once

// A detector's sectors, rows and pads. docs/detector.md describes the frames and the pad plane.

#include <driftlock/base/portability.hpp>

#include <array>
#include <cstdint>
#include <string>

// A parameter with this mark may be left out, and then stands for ALICE's detector. Our own
// libraries define DRIFTLOCK_ANY_DETECTOR, so that the compiler stops them from assuming ALICE.
#ifdef DRIFTLOCK_ANY_DETECTOR
#define DRIFTLOCK_OR_ALICE
#else
#define DRIFTLOCK_OR_ALICE = {}
#endif

namespace driftlock {

// Every frame has room for this many sectors and rows, which are ALICE's numbers. A smaller
// detector leaves the last sectors, and the last rows of each sector, empty.
inline constexpr std::uint32_t kSectors = 36;
inline constexpr std::uint32_t kRows = 152;
/// Rows of the whole detector. A row's global number is kRows times its sector, plus its own.
inline constexpr std::uint32_t kGlobalRows = kSectors * kRows;
inline constexpr std::uint32_t kChambers = 4;  ///< The most that a sector has.
/// A pad's number has 8 bits, and clustering looks a few pads beyond the end of a row.
inline constexpr std::uint32_t kMostPadsInRow = 250;

inline constexpr float kNominalFieldKg = 5.00668F;
/// Curvature in 1/cm is minus this, times the field in kG, times q/pT in c/GeV.
inline constexpr float kCurvaturePerKg = 0.000299792458F;

/// Its members have no defaults, so that kernels may keep rows in shared memory.
struct RowGeometry {
  float x_cm;
  float pad_width_cm;
  float pad_height_cm;
  float half_width_cm;  ///< From the centre line to the sector boundary.
  std::uint32_t pads;
  std::uint32_t first_pad;    ///< Index of pad 0 among the pads of the sector.
  std::uint32_t sector_pads;  ///< How many the whole sector has.
};

/// All that describes a detector but its table of rows, as one small value for kernels and
/// formulas. The defaults are ALICE's.
struct DetectorShape {
  std::uint32_t sectors_per_side = 18;
  std::uint32_t rows = kRows;
  std::uint32_t sector_pads = 14560;
  std::uint32_t widest_row_pads = 138;
  /// The first row of each chamber, and `rows`. A chamber that the detector lacks has no rows.
  std::array<std::uint32_t, kChambers + 1> chamber_start{0, 63, 97, 127, kRows};

  float drift_length_cm = 250;        ///< From the central electrode to the pads.
  float active_length_cm = 249.725F;  ///< The part of that in which a particle is seen.
  /// The gas lies between these two radii.
  float inner_wall_cm = 83.5F, outer_wall_cm = 255;
  /// A state that is closer to the beam line lies so far inside the first row that its fit has gone
  /// wrong.
  float least_sane_x_cm = 50;
  /// Along x, the first node of the distortion map and the step to the next.
  float first_node_x_cm = 86, node_step_x_cm = 10;

  /// Of the angle between two neighbouring sectors, and of half of that.
  float sin_sector = 0.342020143F, cos_sector = 0.939692621F;
  float sin_half_sector = 0.173648178F, cos_half_sector = 0.984807753F;
  float tan_half_sector = 0.176326981F;

  DRIFTLOCK_HOST_DEVICE constexpr std::uint32_t sectors() const { return 2 * sectors_per_side; }
  DRIFTLOCK_HOST_DEVICE constexpr std::uint32_t pads() const { return sectors() * sector_pads; }
  /// Side A has z > 0, and the first half of the sectors.
  DRIFTLOCK_HOST_DEVICE constexpr bool is_side_c(std::uint32_t sector) const {
    return sector >= sectors_per_side;
  }
  /// +1 on side A, and -1 on side C.
  DRIFTLOCK_HOST_DEVICE constexpr float side_sign(std::uint32_t sector) const {
    return is_side_c(sector) ? -1.0F : 1.0F;
  }
  /// The sector's number within its side.
  DRIFTLOCK_HOST_DEVICE constexpr std::uint32_t wedge_of(std::uint32_t sector) const {
    return is_side_c(sector) ? sector - sectors_per_side : sector;
  }
  /// The sector `steps` further in azimuth on the same side, for steps from -`sectors_per_side` up.
  DRIFTLOCK_HOST_DEVICE constexpr std::uint32_t neighbour(std::uint32_t sector, int steps) const {
    return (is_side_c(sector) ? sectors_per_side : 0) +
           (sector + sectors_per_side + static_cast<std::uint32_t>(steps)) % sectors_per_side;
  }
  /// The sector that faces this one across the electrode.
  DRIFTLOCK_HOST_DEVICE constexpr std::uint32_t facing(std::uint32_t sector) const {
    return is_side_c(sector) ? sector - sectors_per_side : sector + sectors_per_side;
  }
  DRIFTLOCK_HOST_DEVICE constexpr bool has_row(std::uint32_t global_row) const {
    return global_row / kRows < sectors() && global_row % kRows < rows;
  }
  DRIFTLOCK_HOST_DEVICE constexpr std::uint32_t chamber_of(std::uint32_t row) const {
    std::uint32_t chamber = 0;
    while (chamber + 1 < kChambers && row >= chamber_start[chamber + 1]) ++chamber;
    return chamber;
  }

  bool operator==(const DetectorShape&) const = default;
};

/// A row as a user describes it.
struct RowDescription {
  std::uint32_t chamber;
  float x_cm;
  std::uint32_t pads;
  float pad_width_cm, pad_height_cm;

  bool operator==(const RowDescription&) const = default;
};

/// The rows of one sector, from the inside out. A table without rows stands for ALICE's.
struct RowTable {
  std::uint32_t count = 0;
  std::array<RowDescription, kRows> rows{};

  bool operator==(const RowTable&) const = default;
};

struct DetectorSettings;

/// A cylinder with a central electrode, equal sectors and straight rows of pads.
struct Detector : DetectorShape {
  /// ALICE's TPC of LHC Run 3.
  Detector();
  /// Throws InputError if the settings describe no possible detector.
  explicit Detector(const DetectorSettings& settings);

  /// The rows of one sector, from the inside out. Those from `rows` onward have no pads.
  std::array<RowGeometry, kRows> row;
  bool is_alice = true;

  /// 0 for a row that the detector lacks.
  [[nodiscard]] std::uint32_t pads_in(std::uint32_t global_row) const {
    return global_row / kRows < sectors() ? row[global_row % kRows].pads : 0;
  }
  /// The azimuth of a sector's centre line, in radians.
  [[nodiscard]] double azimuth_of(std::uint32_t sector) const;
  /// A number of rows or clusters that suits ALICE, scaled to this detector's rows. It is never
  /// below `least`, unless ALICE's number is.
  [[nodiscard]] std::uint32_t scaled_rows(std::uint32_t for_alice, std::uint32_t least = 1) const;
};

/// "sector 3, row 17", for messages.
std::string describe_row(std::uint32_t global_row);

}  // namespace driftlock

#ifndef DRIFTLOCK_ANY_DETECTOR
#include <driftlock/core/detectors/alice.hpp>
#endif
