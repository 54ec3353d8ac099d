#pragma once

// The driver API of the preloaded stand-in. Its streams, events, addresses and most of its numbers
// are the runtime's, so it is written in the runtime's types, and needs no header of its own.

#include "src/checker/cudart/exports.hpp"
#include "src/checker/cudart/state.hpp"

namespace driftlock::cudart {

inline constexpr cudaError_t kNotFound = cudaErrorSymbolNotFound;

}  // namespace driftlock::cudart

/// Defines a call that has a stream, and its twin for per-thread default streams.
#define DRIFTLOCK_BOTH_STREAMS(symbol, twin, call, count) \
  DRIFTLOCK_SAME_AS(symbol, call, count) DRIFTLOCK_PER_THREAD(symbol##twin, call, count)
