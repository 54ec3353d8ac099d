// The one file that is compiled apart for a module, its checked twin and the preloaded copy.

#include "src/checker/cudart/state.hpp"

driftlock::emulator::Checks driftlock::cudart::checks() {
  return emulator::Checks::DRIFTLOCK_CHECKS;
}
