#pragma once

// Puts the lanes of a warp, which the emulator ran one at a time, back into lockstep.

#include <driftlock/gpu/checker/access.hpp>

#include <functional>
#include <span>
#include <vector>

namespace driftlock::emulator {

/// The places in the code that a lane has passed, in order.
using Path = std::vector<Site>;

/// Calls `visit(site, lanes)` for each step of the warp, with one bit for each lane that takes it.
/// As on a GPU, lanes that part at a branch meet again after it, and none starts another turn of a
/// loop before all have finished the last. The branches and loops are those that the paths show.
/// It overwrites the paths.
void replay_in_lockstep(std::span<Path> paths,
                        const std::function<void(Site site, std::uint64_t lanes)>& visit);

}  // namespace driftlock::emulator
