#pragma once

// Which back ends `verify` runs, and under which schedules.

#include <algorithm>
#include <driftlock/verify/verify.hpp>
#include "src/verify/supervision.hpp"

namespace driftlock::verify {

struct Candidate {
  std::string name;  ///< As the user knows it.
  Probe probe;
  /// It is null for a back end.
  std::shared_ptr<const Program> program;

  [[nodiscard]] bool has(Stage stage) const { return std::ranges::count(probe.stages, stage) > 0; }
};

struct Plan {
  std::vector<Candidate> candidates;
  /// For each back end that will not run, why. One that crashes as it starts has failed.
  report::Checklist not_run;
};

/// A back end that --backend names must be able to run. Of the others, one is left out only if it
/// is absent.
Plan plan_of(const Request& request);

/// One back end on one frame, under one schedule. Under a contract it has all the schedules, since
/// their results are compared with one another.
struct Run {
  std::string backend;
  std::string frame;  ///< As --only takes it.
  ProcessingSettings processing;
  /// Whether its twin runs only the chain. That halves the cost of a second warp width.
  bool is_extra = false;
  bool skips_twin = false;
  std::vector<ProcessingSettings> later_schedules;

  [[nodiscard]] std::vector<ProcessingSettings> schedules() const {
    std::vector<ProcessingSettings> all{processing};
    all.insert(all.end(), later_schedules.begin(), later_schedules.end());
    return all;
  }
};

/// The schedules go on from one frame to the next, so `frame_number` frames have come before.
std::vector<Run> runs_of(const Candidate& candidate, const std::string& frame,
                         std::size_t frame_number, const Request& request);

/// Whether an outside program is verified, or is the reference.
inline bool runs_programs(const Request& request) {
  return !request.program.empty() || !request.reference.empty();
}

/// The frame's digits or clusters, counted several times if networks are to run on them.
std::size_t work_of(const Frame& frame);

/// The default time limit grows with `records`.
Supervision supervision_of(const Request& request, std::size_t records, bool emulated);

/// The command that repeats one run, on the options' input or else on `fixture`.
std::string replay_command(const Request& request, const Run& run, const std::string& fixture = {},
                           const std::string& fixture_settings = {});

}  // namespace driftlock::verify
