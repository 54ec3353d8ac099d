#pragma once

// What a program puts out must not depend on the schedule. Its downloads may, since it can sort
// them or hold them to a tolerance, so those only tell which line is to blame.

#include <driftlock/report/findings.hpp>
#include "src/checker/program/sweep.hpp"

namespace driftlock::checker {

/// Nothing if the two put out the same, apart from a struct's padding and from words that differ
/// between runs of one schedule too, such as times. To find those it runs both again.
std::optional<report::Finding> compare_outputs(const ProgramOutcome& a, const ProgramOutcome& b);

}  // namespace driftlock::checker
