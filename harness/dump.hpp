#pragma once

#include <driftlock/core/frame.hpp>

#include <iosfwd>

namespace driftlock::harness {

/// Writes a stage's result as text in which floats are exact, for `diff`. Each table has a line
/// `# STAGE: TABLE, N records`, and is CSV. With `processing.trace`, the steps between are there
/// too.
void dump_stage(Stage stage, const Frame& frame, std::ostream& out);

}  // namespace driftlock::harness
