#pragma once

// A frame's tables by the names that users type, for `export` and for Python. Failures throw
// InputError.

#include <driftlock/io/frame_file.hpp>
#include "src/io/table.hpp"

namespace driftlock::harness {

struct TableRequest {
  std::string name;  ///< An underscore may stand for a hyphen.
  bool labels = false;
  bool analysis = false;
};

/// Those that have a table, with commas between them.
std::string table_names();

/// What must be read of a file. It refuses a request that no frame can meet.
io::FrameParts parts_for(const TableRequest& request);

/// The frame must outlast the table, and must have passed `decode_when_needed`.
io::Table named_table(const Frame& frame, const TableRequest& request);

/// Refuses an output that `export_table` would, so that this is known before a frame is read.
void check_table_output(const TableRequest& request, const std::string& output);

/// Writes HDF5 if the output is named so, and else CSV, which `-` sends to standard output. Digits
/// and clusters as CSV get a file of conditions beside them. `source` names the frame in errors.
void export_table(Frame frame, const std::string& source, const TableRequest& request,
                  const std::string& output);

}  // namespace driftlock::harness
