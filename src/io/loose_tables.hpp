#pragma once

// Other programs' clusters and tracks: tables with some of our columns, in any row order.
// docs/compare.md has the formats.

#include "src/io/table.hpp"

#include <filesystem>

namespace driftlock::io {

/// Fields are in the order of our own tables. A track names clusters by their rows in `clusters`.
struct LooseTables {
  std::optional<Table> clusters, sector_tracks, tracks;
  /// The file's columns that are none of ours.
  std::vector<std::string> ignored;
  /// What an HDF5 file holds beside the groups of these tables.
  std::vector<std::string> unread_groups;
};

/// A field that owns its values.
Field owned_field(std::string name, Values values);

/// The frame must outlast them.
LooseTables loose_tables_of(const Frame& frame);

/// Tables as CSV or as HDF5 that is no timeframe file, or else what `open_frame` gives. Throws
/// InputError, naming the file. Unless it is told, a CSV file's columns tell its kind of tracks.
std::variant<Frame, LooseTables> open_frame_or_tables(
    const std::filesystem::path& path, std::optional<bool> csv_has_sector_tracks = {});

}  // namespace driftlock::io
