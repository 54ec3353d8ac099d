#pragma once

// A stage's result as tables, which is the form in which it is compared and dumped.

#include "src/io/table.hpp"

namespace driftlock::harness {

/// Whether the stage's result in the frame comes with the steps between, as `processing.trace`
/// asks.
bool has_trace(Stage stage, const Frame& frame);

/// Throws InputError if the result is too malformed to be read. The frame must outlast the tables.
std::vector<io::Table> result_tables(Stage stage, const Frame& frame, bool with_trace);

/// Writes a stage's result and its trace as text in which floats are exact, for `diff`. Each table
/// is CSV under a line `# STAGE: TABLE, N records`.
void dump_stage(Stage stage, const Frame& frame, std::ostream& out);

}  // namespace driftlock::harness
