#include "src/io/calibration_tables.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/text.hpp"
#include "src/io/csv/csv_records.hpp"
#include "src/io/csv/csv_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace driftlock::io {
namespace {

/// A correction can at most double a charge.
constexpr float kLeastGain = 0.5F;
/// No pad is that far above the mean, while a gain in percent or in electrons is.
constexpr float kMostGain = 5;

/// The field whose value in record i is `get(i)`.
template <class T, class Get>
Field computed(std::string name, std::string unit, std::size_t size, Get get) {
  return {std::move(name), std::move(unit), [size, get]() -> Values {
            HostArray<T> values(size);
            for (std::uint32_t i = 0; i < size; ++i) values[i] = static_cast<T>(get(i));
            return values;
          }};
}

std::uint32_t row_of_pad(std::uint32_t pad, const Detector& detector) {
  const std::array<RowGeometry, kRows>& rows = detector.row;
  return std::partition_point(rows.begin(), rows.end(),
                              [pad](const RowGeometry& row) {
                                return row.first_pad + row.pads <= pad % row.sector_pads;
                              }) -
         rows.begin();
}

float read_shift(const CsvReader& csv, std::size_t column) {
  const float value = csv.real(column);
  if (std::fabs(value) <= kMaxShiftCm) return value;
  csv.fail(fmt::format("{} is not a shift of at most {} cm", quoted_excerpt(csv.text(column)),
                       kMaxShiftCm));
}

/// A dead pad need not have one.
std::optional<float> read_gain(const CsvReader& csv, std::size_t column, bool is_dead) {
  if (is_dead && (csv.is_missing(column) || csv.real(column) == 0)) return std::nullopt;
  const float gain = csv.finite(column);
  if (gain < 0 || (gain < kLeastGain && !is_dead) || gain > kMostGain) {
    csv.fail(fmt::format("the gain is {}, but must be from {} to {}, where 1 is the mean; {}", gain,
                         kLeastGain, kMostGain,
                         gain > kMostGain
                             ? "is it in percent, or in electrons?"
                             : "give a pad that is too weak a 1 in the column 'dead'"));
  }
  return gain;
}

/// The row numbers of pandas and R, once a table has been read and saved again.
bool is_index(const std::string& name) {
  return name == "index" || name == "x" || name.starts_with("unnamed");
}

/// In a table without `dead`, a column of nothing but flags may be that one under any name.
class StrayFlags {
 public:
  StrayFlags(CsvReader& csv, bool has_dead) : csv_(csv) {
    for (const std::string& name : csv.unused_columns()) {
      if (!has_dead && !is_index(name))
        columns_.emplace_back(name, csv.optional_column(name).value());
    }
  }

  void see_record() {
    std::erase_if(columns_, [&](const auto& column) {
      const bool is_flag = parse_flag(csv_.text(column.second)).has_value();
      if (is_flag) with_flags_.insert(column.first);
      return !is_flag && !csv_.is_missing(column.second);
    });
  }

  void refuse_any() const {
    for (const auto& [name, number] : columns_) {
      if (!with_flags_.contains(name)) continue;
      throw InputError(fmt::format(
          "{}: the column {} holds flags, and would be ignored; name it 'dead', or remove it",
          csv_.lines().name(), quoted_excerpt(name)));
    }
  }

 private:
  const CsvReader& csv_;
  std::vector<std::pair<std::string, std::size_t>> columns_;
  std::set<std::string> with_flags_;
};

}  // namespace

Calibration read_calibration_csv(const std::filesystem::path& path, Calibration base,
                                 const Detector& detector) {
  CsvReader csv(path, {{"sector", "row", "pad", "gain"}, {"sector", "row", "pad", "dead"}});
  const std::optional<std::size_t> gain = exactly_named_column(csv, "gain");
  const std::optional<std::size_t> dead = exactly_named_column(csv, "dead");
  RowReader rows(csv, detector);
  for (const std::string& name : csv.unused_columns()) {
    if (gain || is_index(name)) continue;
    csv.fail(fmt::format("the column {} would be ignored; name it 'gain', or remove it",
                         quoted_excerpt(name)));
  }
  StrayFlags stray(csv, dead.has_value());
  std::vector<bool> listed;
  while (csv.next()) {
    const std::uint32_t row = rows.global_row();
    const RowGeometry& geometry = detector.row[row % kRows];
    const std::uint32_t pad = pad_index(row / kRows, geometry, csv.up_to(2, geometry.pads - 1));
    listed.resize(detector.pads());
    if (listed[pad]) csv.fail("the pad is listed twice");
    listed[pad] = true;
    const bool is_dead = dead && csv.up_to(*dead, 1) == 1;
    if (is_dead) base.set_dead(pad, detector);
    if (dead && !is_dead && !base.dead.empty()) base.dead.at(pad) = 0;
    if (const auto value = gain ? read_gain(csv, *gain, is_dead) : std::nullopt)
      base.set_gain(pad, *value, detector);
    stray.see_record();
  }
  stray.refuse_any();
  if (listed.empty()) return {.distortion = std::move(base.distortion)};
  return base;
}

Table pad_table(const Calibration& calibration, const Detector& detector) {
  using Byte = std::uint8_t;
  const ConstSpan<std::uint16_t> codes = calibration.gain_code;
  const ConstSpan<Byte> dead = calibration.dead;
  const std::size_t size = std::max(codes.size(), dead.size());
  const auto sector = [pads = detector.sector_pads](std::uint32_t i) { return i / pads; };
  const auto row = [detector](std::uint32_t i) { return row_of_pad(i, detector); };
  const auto pad_in_row = [detector](std::uint32_t i) {
    return i % detector.sector_pads - detector.row[row_of_pad(i, detector)].first_pad;
  };
  return {
      "calibration",
      size,
      {computed<Byte>("sector", "", size, sector), computed<Byte>("row", "", size, row),
       computed<Byte>("pad", "", size, pad_in_row),
       computed<float>("gain", "", size,
                       [codes](std::uint32_t i) { return codes.empty() ? 1 : gain_of(codes[i]); }),
       computed<Byte>("dead", "", size,
                      [dead](std::uint32_t i) { return !dead.empty() && dead[i] != 0; })},
      3};
}

Table distortion_table(const Calibration& calibration) {
  const ConstSpan<Shift> map = calibration.distortion;
  const auto node = [&](const char* name, std::uint32_t MapNode::*axis) {
    return computed<std::uint8_t>(name, "", map.size(),
                                  [axis](std::uint32_t i) { return MapNode::at(i).*axis; });
  };
  const auto shift = [&](const char* name, float Shift::*axis) {
    return computed<float>(name, "cm", map.size(),
                           [map, axis](std::uint32_t i) { return map[i].*axis; });
  };
  return {"distortion",
          map.size(),
          {node("sector", &MapNode::sector), node("x_node", &MapNode::x),
           node("y_node", &MapNode::y), node("drift_node", &MapNode::drift), shift("dx", &Shift::x),
           shift("dy", &Shift::y), shift("dz", &Shift::z)},
          4};
}

HostArray<Shift> read_distortion_csv(const std::filesystem::path& path,
                                     const DetectorShape& shape) {
  CsvReader csv(path, {{"sector", "x_node", "y_node", "drift_node", "dx", "dy", "dz"}});
  HostArray<Shift> map;
  std::vector<bool> listed;
  while (csv.next()) {
    map.resize(distortion_nodes(shape));
    listed.resize(distortion_nodes(shape));
    const MapNode node{csv.up_to(0, shape.sectors() - 1), csv.up_to(1, kXNodes - 1),
                       csv.up_to(2, kYNodes - 1), csv.up_to(3, kDriftNodes - 1)};
    if (listed[node.index()]) csv.fail("the node is listed twice");
    listed[node.index()] = true;
    map[node.index()] = {read_shift(csv, 4), read_shift(csv, 5), read_shift(csv, 6)};
  }
  // A node left at zero would tear a hole into a smooth map.
  const auto missing = std::find(listed.begin(), listed.end(), false);
  if (missing != listed.end()) {
    throw InputError(fmt::format("{}: {} is missing", csv.lines().name(),
                                 describe_node(MapNode::at(missing - listed.begin()))));
  }
  return map;
}

Calibration with_calibration_files(Calibration base, const std::filesystem::path& pads,
                                   const std::filesystem::path& distortion,
                                   const Detector& detector) {
  if (!pads.empty()) base = read_calibration_csv(pads, std::move(base), detector);
  if (!distortion.empty()) base.distortion = read_distortion_csv(distortion, detector);
  return base;
}

}  // namespace driftlock::io
