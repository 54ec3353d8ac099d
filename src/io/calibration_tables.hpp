#pragma once

// The calibration as tables, and from CSV. docs/calibration.md lists the columns. Readers throw
// InputError, naming the file and the line.

#include "src/io/table.hpp"

#include <filesystem>

namespace driftlock::io {

/// Every pad's gain, and whether it is dead. It has no records if neither is known.
Table pad_table(const Calibration& calibration, const Detector& detector DRIFTLOCK_OR_ALICE);
Table distortion_table(const Calibration& calibration);

/// Columns `sector,x_node,y_node,drift_node,dx,dy,dz`, for every node or for none.
HostArray<Shift> read_distortion_csv(const std::filesystem::path& path,
                                     const DetectorShape& shape DRIFTLOCK_OR_ALICE);

/// `base` with the pads that one file lists and the distortion map of another in place of its own.
/// An empty path leaves that part as it is.
Calibration with_calibration_files(Calibration base, const std::filesystem::path& pads,
                                   const std::filesystem::path& distortion,
                                   const Detector& detector DRIFTLOCK_OR_ALICE);

}  // namespace driftlock::io
