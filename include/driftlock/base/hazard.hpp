#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace driftlock {

enum class HazardKind {
  kRace,
  kDivergentBarrier,
  kIncompleteCollective,
  kDeadlock,
  kEndlessSpin,
  kOutOfBounds,
  kUseAfterFree,
  kUninitialisedRead,
  kInvalidAccess,
  kInvalidLaunch,
  kInvalidCall,
  kScheduleDependentOutput,
  kProgramFailure,
  kStaleRead,
  kStackOverflow,
  kLayoutMismatch,
  kUndefinedArithmetic,
  kEarlyExit,
  kPartialWarp,
  kFusedArithmetic,
};

/// In the order of HazardKind. Reports and suppression files use these.
inline constexpr std::array<std::string_view, 20> kHazardNames{"race",
                                                               "divergent-barrier",
                                                               "incomplete-collective",
                                                               "deadlock",
                                                               "endless-spin",
                                                               "out-of-bounds",
                                                               "use-after-free",
                                                               "uninitialised-read",
                                                               "invalid-access",
                                                               "invalid-launch",
                                                               "invalid-call",
                                                               "schedule-dependent-output",
                                                               "program-failure",
                                                               "stale-read",
                                                               "stack-overflow",
                                                               "layout-mismatch",
                                                               "undefined-arithmetic",
                                                               "early-exit",
                                                               "partial-warp",
                                                               "fused-arithmetic"};

constexpr std::string_view name_of(HazardKind kind) {
  return kHazardNames[static_cast<std::size_t>(kind)];
}

/// Only `driftlock check` knows hazards that are less than faults.
enum class Severity {
  kFault,
  kWarning,   ///< It is shown, and fails nothing by itself.
  kClue,      ///< It is common in sound programs, and is shown only if the program goes wrong.
  kHarmless,  ///< The virtual device has followed its value, and nothing used that.
};

struct SourceLine {
  std::string file;
  int line = 0;
  std::string function;

  bool operator==(const SourceLine&) const = default;
};

/// One of the things that meet in a hazard.
struct HazardSide {
  std::string action;  ///< Such as "write" or "barrier".
  std::string agent;   ///< Such as "thread 3 of block 0" or "the host".
  /// The line itself and then its callers, without those in system headers. May be empty.
  std::vector<SourceLine> stack;
};

/// Something that a program did, and that may go wrong on a GPU whether or not it did in this run.
struct Hazard {
  HazardKind kind = HazardKind::kRace;
  std::string message;
  /// These describe the first occurrence.
  std::vector<HazardSide> sides;
  std::string buffer;
  std::string memory;                  ///< The buffer's kind and size, and where it was allocated.
  std::optional<std::int64_t> offset;  ///< In bytes from the buffer's start.
  std::uint64_t count = 1;
  /// For a race, how far apart its sides are: 1 for lanes of a warp, 2 for warps of a block, and so
  /// on. The mend for the furthest occurrence serves all, so that is the one that is described.
  int reach = 0;
  Severity severity = Severity::kFault;
};

/// The file and line of each side that has one, sorted and without repeats.
std::vector<SourceLine> lines_of(const Hazard& hazard);

/// Whether they are of one kind, at the same source lines.
bool is_same_finding(const Hazard& a, const Hazard& b);

/// Counts `again` as further occurrences of the same finding. The gravest one is described.
void add_occurrences(Hazard& known, Hazard again);

}  // namespace driftlock
