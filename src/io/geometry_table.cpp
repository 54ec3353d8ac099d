#include "src/io/geometry_table.hpp"

#include <driftlock/base/errors.hpp>
#include "src/core/detector/row_table.hpp"
#include "src/io/csv/csv_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace driftlock::io {

GeometryTable read_geometry_csv(const std::filesystem::path& path) {
  CsvReader csv(path, {{"row", "chamber", "x_cm", "pads", "pad_width_cm", "pad_height_cm"}});
  RowTable table;
  std::array<std::size_t, kRows> line_of{};
  while (csv.next()) {
    const auto row = csv.up_to<std::uint32_t>(0, UINT32_MAX);
    if (row >= kRows)
      csv.fail(fmt::format("row is {}, but a sector may have at most {} rows, from 0", row, kRows));
    if (line_of[row] != 0) csv.fail(fmt::format("row {} is also on line {}", row, line_of[row]));
    line_of[row] = csv.lines().line_number();
    table.rows[row] = {csv.up_to<std::uint32_t>(1, UINT32_MAX), csv.finite(2),
                       csv.up_to<std::uint32_t>(3, UINT32_MAX), csv.finite(4), csv.finite(5)};
    table.count = std::max(table.count, row + 1);
  }
  if (table.count == 0) throw InputError(csv.lines().name() + ": it has no rows");
  GeometryTable read{shortened(table), {}};
  for (std::uint32_t row = 0; row < table.count; ++row) {
    if (line_of[row] == 0) {
      throw InputError(fmt::format("{}: this is row {}, but row {} is missing; rows count from 0",
                                   csv.lines().place_of(line_of[table.count - 1]), table.count - 1,
                                   row));
    }
    read.places.push_back(csv.lines().place_of(line_of[row]));
  }
  return read;
}

}  // namespace driftlock::io
