#pragma once

// A detector's rows as CSV. docs/formats.md lists the columns.

#include <driftlock/core/geometry.hpp>

#include <filesystem>
#include <vector>

namespace driftlock::io {

struct GeometryTable {
  RowTable rows;
  /// For each row its file and line, for messages.
  std::vector<std::string> places;
};

/// The rows may come in any order. Throws InputError, naming the file and the line. Whether they
/// make a detector also depends on its other settings, so that is left to `first_fault_of`.
GeometryTable read_geometry_csv(const std::filesystem::path& path);

}  // namespace driftlock::io
