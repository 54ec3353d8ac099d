// The one file that is compiled apart for a module and for its checked twin.

#include "src/checker/cudart/state.hpp"

bool driftlock::cudart::is_checked() { return DRIFTLOCK_CHECKS_HAZARDS; }
