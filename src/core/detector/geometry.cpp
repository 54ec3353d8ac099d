#include <driftlock/core/geometry.hpp>

#include <driftlock/base/errors.hpp>
#include <driftlock/core/detectors/alice.hpp>
#include <driftlock/core/distortion.hpp>
#include "src/base/portable_math.hpp"
#include "src/core/detector/row_table.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace driftlock {
namespace {

// Any other detector has ALICE's distances from its pads to the ends of the gas.
constexpr float kBlindLengthCm = 0.275F;
constexpr float kInnerClearanceCm = 1.35F;
constexpr double kOuterClearanceCm = 4.8;
/// `least_sane_x_cm` is this share of the inner wall's radius.
constexpr float kSaneShareOfWall = 0.6F;

void set_angles(DetectorShape& shape) {
  const portable::SinCos whole = portable::sin_cos(2 * portable::kPi / shape.sectors_per_side);
  const portable::SinCos half = portable::sin_cos(portable::kPi / shape.sectors_per_side);
  shape.sin_sector = static_cast<float>(whole.sin);
  shape.cos_sector = static_cast<float>(whole.cos);
  shape.sin_half_sector = static_cast<float>(half.sin);
  shape.cos_half_sector = static_cast<float>(half.cos);
  shape.tan_half_sector = static_cast<float>(half.sin / half.cos);
}

void set_rows(const RowTable& table, Detector& detector) {
  detector.rows = table.count;
  detector.row = {};
  detector.sector_pads = detector.widest_row_pads = 0;
  detector.chamber_start = {};
  for (std::uint32_t i = 0; i < table.count; ++i) {
    const RowDescription& row = table.rows[i];
    detector.row[i] = {row.x_cm,          row.pad_width_cm,
                       row.pad_height_cm, row.x_cm * detector.tan_half_sector,
                       row.pads,          detector.sector_pads};
    detector.sector_pads += row.pads;
    detector.widest_row_pads = std::max(detector.widest_row_pads, row.pads);
    std::fill(detector.chamber_start.begin() + row.chamber + 1, detector.chamber_start.end(),
              i + 1);
  }
  // The rows that the detector lacks repeat the last one's sizes, so that no formula divides by 0.
  for (std::uint32_t i = table.count; i < kRows; ++i) {
    detector.row[i] = detector.row[table.count - 1];
    detector.row[i].pads = 0;
    detector.row[i].first_pad = detector.sector_pads;
  }
  for (RowGeometry& row : detector.row) row.sector_pads = detector.sector_pads;
}

void set_lengths(float drift_length_cm, Detector& detector) {
  const RowGeometry& first = detector.row.front();
  const RowGeometry& last = detector.row.back();
  detector.drift_length_cm = drift_length_cm;
  detector.active_length_cm = drift_length_cm - kBlindLengthCm;
  detector.inner_wall_cm =
      std::max(first.x_cm - first.pad_height_cm / 2 - kInnerClearanceCm, first.x_cm / 2);
  detector.outer_wall_cm = static_cast<float>(
      (last.x_cm + last.pad_height_cm / 2.0) / detector.cos_half_sector + kOuterClearanceCm);
  detector.least_sane_x_cm = kSaneShareOfWall * detector.inner_wall_cm;
  detector.first_node_x_cm = first.x_cm;
  detector.node_step_x_cm = (last.x_cm - first.x_cm) / (kXNodes - 1);
}

}  // namespace

Detector::Detector() : row(row_geometry()) {}

Detector::Detector(const DetectorSettings& settings) : Detector() {
  if (driftlock::is_alice(settings)) return;
  if (settings.sectors_per_side < kFewestSectorsPerSide ||
      settings.sectors_per_side > int{kSectors / 2}) {
    throw InputError(fmt::format("detector.sectorsPerSide is {}, but must lie from {} to {}",
                                 settings.sectors_per_side, kFewestSectorsPerSide, kSectors / 2));
  }
  if (const auto fault = first_fault_of(settings)) {
    throw InputError(fmt::format("detector.rows, row {}: {}", fault->row, fault->cause));
  }
  is_alice = false;
  sectors_per_side = settings.sectors_per_side;
  set_angles(*this);
  set_rows(spelled_out(settings.rows), *this);
  set_lengths(settings.drift_length, *this);
}

double Detector::azimuth_of(std::uint32_t sector) const {
  return (wedge_of(sector) + 0.5) * portable::kPi / (sectors_per_side / 2.0);
}

std::uint32_t Detector::scaled_rows(std::uint32_t for_alice, std::uint32_t least) const {
  return std::max((for_alice * rows + kRows / 2) / kRows, std::min(least, for_alice));
}

bool is_alice(const DetectorSettings& settings) {
  const DetectorSettings alice;
  return settings.sectors_per_side == alice.sectors_per_side &&
         settings.drift_length == alice.drift_length &&
         (settings.rows.count == 0 || shortened(settings.rows).count == 0);
}

bool is_same_detector(const DetectorSettings& a, const DetectorSettings& b) {
  return a.sectors_per_side == b.sectors_per_side && a.drift_length == b.drift_length &&
         shortened(a.rows) == shortened(b.rows);
}

std::string describe_row(std::uint32_t global_row) {
  return fmt::format("sector {}, row {}", global_row / kRows, global_row % kRows);
}

}  // namespace driftlock
