#pragma once

// What the readers of CSV tables share.

#include <driftlock/core/digits.hpp>
#include "src/io/csv/csv_reader.hpp"

namespace driftlock::io {

/// Reads `sector` and `row`, which are a layout's first two columns. Other columns may not give
/// them another meaning: an event's number must be the same throughout, and a side the sector's.
class RowReader {
 public:
  RowReader(CsvReader& csv, const DetectorShape& shape);
  /// Of the current record.
  std::uint32_t global_row();

 private:
  struct FrameColumn {
    std::string name;
    std::size_t number;
    std::string value;
  };

  const CsvReader& csv_;
  DetectorShape shape_;
  std::optional<std::size_t> side_;
  std::vector<FrameColumn> frame_columns_;
};

/// A list of indices, separated by spaces or written as Python prints it.
std::vector<std::uint32_t> read_indices(const CsvReader& csv, std::size_t column);

/// An optional column whose absence changes results. It is refused under a longer name, such as
/// is_dead for dead.
std::optional<std::size_t> exactly_named_column(CsvReader& csv, const std::string& name);

CsvReader::Names digit_columns();
/// All rows of a table with that layout, in any order, and their labels if it has them.
Digits read_digits(CsvReader& csv, const Detector& detector);

/// Whether tracks have a `sector` and no `leg`. A merged track's sector is only that of its
/// parameters.
bool holds_sector_tracks(CsvReader& csv);

}  // namespace driftlock::io
