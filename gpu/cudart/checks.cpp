// The one file that is compiled apart for a module and for its checked twin.

#include <driftlock/gpu/cudart/state.hpp>

bool driftlock::cudart::is_checked() { return DRIFTLOCK_CHECKS_HAZARDS; }
