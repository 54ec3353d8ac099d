#pragma once

#include <driftlock/gpu/emulator/types.hpp>

namespace driftlock::emulator {

struct AtomicOutcome {
  std::uint64_t old;
  bool changed;
};

/// Carries an atomic out. It is one for the host's threads too.
AtomicOutcome perform(void* address, const Atomic& what);

}  // namespace driftlock::emulator
