#pragma once

// The products as CSV. docs/formats.md lists the columns. Readers throw InputError, naming the file
// and the line.

#include <driftlock/core/slices.hpp>
#include "src/io/table.hpp"

#include <filesystem>

namespace driftlock::io {

/// Digits in any order, clusters in canonical order, or the data between substages, by the header.
Frame read_csv_frame(const std::filesystem::path& path,
                     const Detector& detector DRIFTLOCK_OR_ALICE);

Truth read_truth_csv(const std::filesystem::path& particles, const std::filesystem::path& crossings,
                     const DetectorShape& shape DRIFTLOCK_OR_ALICE);

/// `base` with what the file gives of its pads, in the columns `sector,row,pad` and `gain`, `dead`
/// or both. A file with only its header takes all gains and dead pads away.
Calibration read_calibration_csv(const std::filesystem::path& path,
                                 Calibration base DRIFTLOCK_OR_ALICE,
                                 const Detector& detector DRIFTLOCK_OR_ALICE);

/// Columns `q_over_pt,clusters` and, for sector tracks, `sector` but no `leg`.
TrackSummary read_tracks_csv(const std::filesystem::path& path, std::uint32_t cluster_count,
                             const DetectorShape& shape DRIFTLOCK_OR_ALICE);

void write_csv(const Table& table, std::ostream& out, bool with_header = true);
/// Sector by sector.
void write_csv(const Product<Digits>& digits, bool with_labels, std::ostream& out,
               const Progress& progress = {});

}  // namespace driftlock::io
