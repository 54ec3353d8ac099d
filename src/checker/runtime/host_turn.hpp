#pragma once

#include <driftlock/checker/emulator/types.hpp>

namespace driftlock::emulator {

/// Lets the seed choose which of a program's host threads makes the next call of the runtime. A
/// thread waits until each of the others either wants to make a call too, or sleeps. So their calls
/// interleave, and do so in the same way when the seed is run again. A thread that stays busy with
/// other work is not waited for.
class DRIFTLOCK_EMULATOR_API HostTurn {
 public:
  explicit HostTurn(std::uint64_t seed);
  ~HostTurn();
  HostTurn(const HostTurn&) = delete;
  HostTurn& operator=(const HostTurn&) = delete;

 private:
  bool is_held_ = false;
};

/// Whether the calling thread runs a stream's callback, in which CUDA allows no calls.
DRIFTLOCK_EMULATOR_API bool in_callback();

}  // namespace driftlock::emulator
