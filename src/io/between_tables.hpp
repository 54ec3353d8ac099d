#pragma once

// The data between substages as tables, in timeframe files and as CSV. Each slot of
// kBetweenSubstages is one table, and docs/steps.md lists their columns. Reading checks only that
// the columns fit together, since `validate_between` needs the stage's input too.

#include <driftlock/core/stages.hpp>
#include "src/io/csv/csv_reader.hpp"
#include "src/io/table.hpp"

namespace driftlock::io {

/// The frame has the slot filled, and must outlast the table. Throws InputError if the data is too
/// malformed to be read.
Table between_table(Slot slot, const Frame& frame);

/// The slot's table without records, which tells its name and its fields.
const Table& between_schema(Slot slot);

/// The slot whose table has this name.
std::optional<Slot> between_slot_called(std::string_view table);

/// Fills the slot from its group of an open HDF5 file. That is a `hid_t`, which only io/ can name.
void read_between(Slot slot, std::int64_t file, Frame& frame);

/// Fills the slot from a CSV file, or from any HDF5 file. Returns false if that lacks its group.
bool read_between(Slot slot, const std::filesystem::path& path, Frame& frame);

/// Opens a CSV file that has one of `layouts`, or else the data between two substages.
CsvReader open_csv_or_between(const std::filesystem::path& path,
                              std::vector<CsvReader::Names> layouts);
/// Reads a file that was opened in that way, if it holds such data. Local tracks are never found,
/// since their header is that of sector tracks.
std::optional<Frame> read_any_between(CsvReader& csv, std::size_t other_layouts);

}  // namespace driftlock::io
