#pragma once

// Decides which of a run's hazards count, from how the program has fared and from what the other
// engine has seen.

#include "src/checker/program/sweep.hpp"

namespace driftlock::checker {

/// If the program fails and no fault explains that, its warnings and clues become faults. It may
/// run the program again.
void blame_failure(ProgramOutcome& outcome);

/// The same for the clues that only one of two runs with different outputs has.
std::vector<Hazard> blame_difference(const ProgramOutcome& a, const ProgramOutcome& b);

/// The emulator knows less than the virtual device of the values in a program. This takes from its
/// run what `of_virtual_device` shows to be harmless, or to be the emulator's own doing. Returns
/// whether the run may still be compared with others.
bool defer_to_virtual_device(ProgramOutcome& outcome, const std::vector<Hazard>& of_virtual_device);

}  // namespace driftlock::checker
