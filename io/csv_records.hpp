#pragma once

// What the readers of CSV tables share.

#include <driftlock/core/digits.hpp>
#include <driftlock/io/csv_reader.hpp>

namespace driftlock::io {

/// From the columns `column` and `column + 1`.
std::uint32_t read_global_row(const CsvReader& csv, std::size_t column);

/// A list of indices, separated by spaces.
std::vector<std::uint32_t> read_indices(const CsvReader& csv, std::size_t column);

CsvReader::Names digit_columns();
/// All rows of a table with that layout, in any order.
Digits read_digits(CsvReader& csv);

/// Whether tracks have a `sector` and no `leg`. A merged track's sector is only that of its
/// parameters.
bool holds_sector_tracks(CsvReader& csv);

}  // namespace driftlock::io
