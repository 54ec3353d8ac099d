#pragma once

// The ways from a kernel into the emulator. Most may suspend the calling thread and run others.

#include <driftlock/checker/emulator/types.hpp>

namespace driftlock::emulator {

/// Returns the number of threads whose predicate holds.
DRIFTLOCK_EMULATOR_API unsigned block_barrier(bool predicate);
DRIFTLOCK_EMULATOR_API std::uint64_t warp_collective(Collective kind, Lanes lanes,
                                                     std::uint64_t mask, std::uint64_t value,
                                                     unsigned source_lane);
/// Returns the old value. The host may call it too.
DRIFTLOCK_EMULATOR_API std::uint64_t atomic(const volatile void* address, Atomic what);
/// A fence always acquires.
DRIFTLOCK_EMULATOR_API void fence(Scope scope, bool releases = true);
DRIFTLOCK_EMULATOR_API void give_way();

/// The host may call these too.
DRIFTLOCK_EMULATOR_API void enter(RestrictedCall& call);
DRIFTLOCK_EMULATOR_API void leave(const RestrictedCall& call);
DRIFTLOCK_EMULATOR_API void report_shuffle_width();
/// The thread's clock, in cycles.
DRIFTLOCK_EMULATOR_API std::uint64_t read_clock();

DRIFTLOCK_EMULATOR_API bool in_kernel();
/// The kernel's text appears when the host next waits for the launch, in the order of its threads.
DRIFTLOCK_EMULATOR_API void print_from_kernel(const char* text);
/// Refuses the running launch if its blocks have more threads.
DRIFTLOCK_EMULATOR_API void require_at_most_threads(unsigned threads);

}  // namespace driftlock::emulator
