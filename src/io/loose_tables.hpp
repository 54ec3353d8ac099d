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
  /// The claims of `tracks`. Only `read_loose_table` and `loose_tables_of` fill it.
  std::optional<Table> attachment;
};

/// A field that owns its values.
Field owned_field(std::string name, Values values);

/// The frame must outlast them.
LooseTables loose_tables_of(const Frame& frame);

/// Tables as CSV or as HDF5 that is no timeframe file, or else what `open_frame` gives. Throws
/// InputError, naming the file. Unless it is told, a CSV file's columns tell its kind of tracks.
/// `detector` is as in FrameParts.
std::variant<Frame, LooseTables> open_frame_or_tables(
    const std::filesystem::path& path, std::optional<bool> csv_has_sector_tracks = {},
    const std::function<DetectorSettings()>& detector = {});

/// Adds the table `name` to `tables`, from a CSV file or from the group of that name in any HDF5
/// file. Returns false if there is no such group. Clusters need only their positions, and tracks
/// only their lists of clusters. Throws InputError, naming the file.
bool read_loose_table(const std::filesystem::path& path, const std::string& name,
                      LooseTables& tables);

/// Puts the tables into the frame as products, with zeros for the columns that they lack. Clusters
/// come into canonical order, sector tracks into the order of their sectors, and a track's clusters
/// into the order of their rows. Without a table of clusters, tracks name those of the frame,
/// whose detector they must all fit.
/// Throws InputError if the records do not make a product.
void take_loose_tables(const LooseTables& tables, Frame& frame);

}  // namespace driftlock::io
