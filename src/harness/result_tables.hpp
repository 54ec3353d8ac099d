#pragma once

// A stage's result as tables, which is the form in which it is compared and dumped.

#include "src/io/table.hpp"

namespace driftlock::harness {

/// Whether the stage's result in the frame comes with the networks' raw outputs.
bool has_scores(Stage stage, const Frame& frame);

/// Of a stage or a substage, without its trace. Throws InputError if the result is too malformed to
/// be read. The frame must outlast the tables.
std::vector<io::Table> result_tables(Stage stage, const Frame& frame, bool with_scores);

/// The stage's substages, but for the last, whose results `expose_trace` has put into the frame.
std::vector<Stage> traced_substages(Stage stage, const Frame& frame);

/// One table for each of those `substages`, and then the stage's `result_tables`.
std::vector<io::Table> traced_tables(Stage stage, const std::vector<Stage>& substages,
                                     const Frame& frame, bool with_scores);

/// Writes a stage's result and its trace as text in which floats are exact, for `diff`. Each table
/// is CSV under a line `# STAGE: TABLE, N records`.
void dump_stage(Stage stage, Frame frame, std::ostream& out);

}  // namespace driftlock::harness
