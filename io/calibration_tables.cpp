#include <driftlock/io/calibration_tables.hpp>

#include <driftlock/core/errors.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/io/csv_reader.hpp>
#include <driftlock/io/csv_tables.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace driftlock::io {
namespace {

/// The field whose value in record i is `get(i)`.
template <class T, class Get>
Field computed(std::string name, std::string unit, std::size_t size, Get get) {
  return {std::move(name), std::move(unit), [size, get]() -> Values {
            HostArray<T> values(size);
            for (std::uint32_t i = 0; i < size; ++i) values[i] = static_cast<T>(get(i));
            return values;
          }};
}

std::uint32_t row_of_pad(std::uint32_t pad) {
  const std::array<RowGeometry, kRows>& rows = row_geometry();
  return std::partition_point(rows.begin(), rows.end(),
                              [pad](const RowGeometry& row) {
                                return row.first_pad + row.pads <= pad % kPadsPerSector;
                              }) -
         rows.begin();
}

float read_shift(const CsvReader& csv, std::size_t column) {
  const float value = csv.real(column);
  if (std::fabs(value) <= kMaxShiftCm) return value;
  csv.fail(fmt::format("{} is not a shift of at most {} cm", quoted_excerpt(csv.text(column)),
                       kMaxShiftCm));
}

}  // namespace

Table pad_table(const Calibration& calibration) {
  using Byte = std::uint8_t;
  const ConstSpan<std::uint16_t> codes = calibration.gain_code;
  const ConstSpan<Byte> dead = calibration.dead;
  const std::size_t size = std::max(codes.size(), dead.size());
  const auto pad_in_row = [](std::uint32_t i) {
    return i % kPadsPerSector - row_geometry()[row_of_pad(i)].first_pad;
  };
  return {
      "calibration",
      size,
      {computed<Byte>("sector", "", size, [](std::uint32_t i) { return i / kPadsPerSector; }),
       computed<Byte>("row", "", size, row_of_pad), computed<Byte>("pad", "", size, pad_in_row),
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

HostArray<Shift> read_distortion_csv(const std::filesystem::path& path) {
  CsvReader csv(path, {{"sector", "x_node", "y_node", "drift_node", "dx", "dy", "dz"}});
  HostArray<Shift> map;
  std::vector<bool> listed;
  while (csv.next()) {
    map.resize(kDistortionNodes);
    listed.resize(kDistortionNodes);
    const MapNode node{csv.up_to(0, kSectors - 1), csv.up_to(1, kXNodes - 1),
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
                                   const std::filesystem::path& distortion) {
  if (!pads.empty()) {
    Calibration read = read_calibration_csv(pads);
    base.gain_code = std::move(read.gain_code);
    base.dead = std::move(read.dead);
  }
  if (!distortion.empty()) base.distortion = read_distortion_csv(distortion);
  return base;
}

}  // namespace driftlock::io
