#pragma once

#include "src/checker/emulator/progress.hpp"
#include "src/checker/races/ordering.hpp"

namespace driftlock::emulator {

class Fiber;

/// One call of a warp collective.
struct WarpCall {
  Collective kind = Collective::kSync;
  Lanes lanes = Lanes::kNamed;
  std::uint64_t mask = 0;
  unsigned source_lane = 0;
};

enum class ThreadState : std::uint8_t { kReady, kAtBarrier, kInCollective, kExited };

struct Thread {
  Extent index;
  unsigned rank;  ///< Its linear position in the block.
  ThreadState state = ThreadState::kExited;
  Site site = kNoSite;     ///< Where it last stopped.
  Fiber* fiber = nullptr;  ///< None before it starts and after it ends.
  /// What it brings to a barrier or a collective, and then the result.
  std::uint64_t value = 0;
  WarpCall call;
  Poll poll;
  Site last_access = kNoSite;
  std::uint64_t clock = 0;
  const RestrictedCall* restricted = nullptr;  ///< The innermost.
  /// For AMD's rules: its last exchange that changed something, and the last step of the loop in
  /// which it polls.
  Poll taken;
  Site loop_end = kNoSite;
  ThreadKnowledge knowledge;
  Knowledge flagged_fence = kNothing;  ///< The last fence before its last volatile write.
};

}  // namespace driftlock::emulator
