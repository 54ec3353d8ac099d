#pragma once

// The order in which the lanes of a warp run the code, so that they stay in lockstep.

#include "src/checker/races/access.hpp"

#include <functional>
#include <span>
#include <vector>

namespace driftlock::emulator {

/// If the lanes with the lowest rank always run first, those that part at a branch meet again after
/// it, and none starts another turn of a loop before all have finished the last.
struct FlowRank {
  /// Every edge leads to a higher rank, except those back to a loop's head.
  std::uint32_t rank = 0;
  /// For a head: the rank, after all of its loop's, at which lanes wait for the next turn.
  std::uint32_t turn_rank = 0;
};

/// `next` has each node's successors. A loop's lowest node must be one by which it is entered.
std::vector<FlowRank> rank_flow(const std::vector<std::vector<std::uint32_t>>& next);

/// The places in the code that a lane has passed, in order.
using Path = std::vector<Site>;

/// Calls `visit(site, lanes)` for each step of the warp, with one bit for each lane that takes it.
/// The branches and loops are those that the paths show. It overwrites the paths.
void replay_in_lockstep(std::span<Path> paths,
                        const std::function<void(Site site, std::uint64_t lanes)>& visit);

}  // namespace driftlock::emulator
