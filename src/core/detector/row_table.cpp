#include "src/core/detector/row_table.hpp"

#include <driftlock/core/detectors/alice.hpp>
#include "src/base/portable_math.hpp"
#include "src/base/text.hpp"

#include <fmt/format.h>

#include <cmath>

namespace driftlock {
namespace {

constexpr float kLeastRowXCm = 5, kMostRowXCm = 1000;
constexpr float kLeastPadCm = 0.05F, kMostPadCm = 10;
constexpr std::uint32_t kFewestPadsInRow = 4;
/// Published dimensions are rounded, so rows and sectors may overlap by this much.
constexpr double kOverlapCm = 0.01;

std::string fault_within(const RowDescription& row, int sectors_per_side) {
  const auto outside = [](const char* name, auto value, auto lowest, auto highest) {
    return value >= lowest && value <= highest
               ? std::string()
               : fmt::format("{} is {}, but must lie from {} to {}", name, value, lowest, highest);
  };
  for (const std::string& fault :
       {outside("chamber", row.chamber, 0U, kChambers - 1),
        outside("x_cm", row.x_cm, kLeastRowXCm, kMostRowXCm),
        outside("pads", row.pads, kFewestPadsInRow, kMostPadsInRow),
        outside("pad_width_cm", row.pad_width_cm, kLeastPadCm, kMostPadCm),
        outside("pad_height_cm", row.pad_height_cm, kLeastPadCm, kMostPadCm)}) {
    if (!fault.empty()) return fault;
  }
  const portable::SinCos half = portable::sin_cos(portable::kPi / sectors_per_side);
  const double room_cm = 2 * row.x_cm * half.sin / half.cos;
  const double width_cm = double{row.pad_width_cm} * row.pads;
  if (width_cm <= room_cm + kOverlapCm) return "";
  return fmt::format(
      "its {} pads of {} cm reach beyond their sector, which is {:.2f} cm wide there with "
      "detector.sectorsPerSide={}",
      row.pads, row.pad_width_cm, room_cm, sectors_per_side);
}

std::string fault_after(const RowDescription& before, const RowDescription& row) {
  if (row.chamber != before.chamber && row.chamber != before.chamber + 1) {
    return fmt::format("chamber {} follows chamber {}, but they must count up by one", row.chamber,
                       before.chamber);
  }
  const double least_cm = before.x_cm + (double{before.pad_height_cm} + row.pad_height_cm) / 2;
  if (row.x_cm >= least_cm - kOverlapCm) return "";
  return fmt::format("x_cm is {}, so it {} the row before it; it must be at least {:.3f}", row.x_cm,
                     row.x_cm < before.x_cm ? "lies inside" : "overlaps", least_cm);
}

}  // namespace

RowTable spelled_out(const RowTable& table) {
  if (table.count > 0) return table;
  RowTable alice{kRows};
  for (std::uint32_t i = 0; i < kRows; ++i) {
    const RowGeometry& row = row_geometry()[i];
    alice.rows[i] = {DetectorShape().chamber_of(i), row.x_cm, row.pads, row.pad_width_cm,
                     row.pad_height_cm};
  }
  return alice;
}

RowTable shortened(const RowTable& table) { return table == spelled_out({}) ? RowTable{} : table; }

std::string text_of(const RowTable& table) {
  if (table.count == 0) return "alice";
  std::string text;
  for (std::uint32_t i = 0; i < std::min(table.count, kRows); ++i) {
    const RowDescription& row = table.rows[i];
    text += fmt::format("{}{}:{}:{}:{}:{}", i > 0 ? " " : "", row.chamber, row.x_cm, row.pads,
                        row.pad_width_cm, row.pad_height_cm);
  }
  return text;
}

std::optional<RowTable> parse_row_table(std::string_view text) {
  RowTable table;
  if (to_lower(text) == "alice") return table;
  for (const std::string_view row : split(text, ' ')) {
    const auto fields = split(row, ':');
    if (fields.size() != 5 || table.count == kRows) return std::nullopt;
    const auto chamber = parse_number<std::uint32_t>(fields[0]);
    const auto x = parse_number<float>(fields[1]);
    const auto pads = parse_number<std::uint32_t>(fields[2]);
    const auto width = parse_number<float>(fields[3]);
    const auto height = parse_number<float>(fields[4]);
    if (!chamber || !x || !pads || !width || !height) return std::nullopt;
    table.rows[table.count++] = {*chamber, *x, *pads, *width, *height};
  }
  return table.count > 0 ? std::optional(shortened(table)) : std::nullopt;
}

std::optional<RowFault> first_fault_of(const DetectorSettings& settings) {
  if (settings.rows.count > kRows) {
    return RowFault{kRows, fmt::format("a sector may have at most {} rows", kRows)};
  }
  const RowTable table = spelled_out(settings.rows);
  for (std::uint32_t i = 0; i < table.count; ++i) {
    std::string cause = fault_within(table.rows[i], settings.sectors_per_side);
    if (cause.empty() && i > 0) cause = fault_after(table.rows[i - 1], table.rows[i]);
    if (cause.empty() && i == 0 && table.rows[0].chamber != 0)
      cause = "the first chamber must be 0";
    if (!cause.empty()) return RowFault{i, cause};
  }
  if (table.count >= kFewestRows) return std::nullopt;
  return RowFault{table.count - 1,
                  fmt::format("it is the last, but a sector needs at least {} rows", kFewestRows)};
}

std::string describe_detector(const DetectorSettings& settings) {
  if (is_alice(settings)) return "ALICE's detector";
  return fmt::format("a detector of {} sectors with {} rows and a drift length of {} cm",
                     2 * settings.sectors_per_side, spelled_out(settings.rows).count,
                     settings.drift_length);
}

}  // namespace driftlock
