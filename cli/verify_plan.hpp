#pragma once

// Which back ends `verify` runs, and under which schedules.

#include <driftlock/cli/options.hpp>
#include <driftlock/harness/supervision.hpp>

namespace driftlock::cli {

struct Run {
  std::string backend;  ///< As the user knows it.
  std::string module;   ///< The same, or its checked twin.
  ProcessingSettings processing;

  [[nodiscard]] harness::BackendFactory factory() const;
};

struct Plan {
  std::vector<Run> runs;
  /// Back ends, and why they cannot run here.
  std::vector<std::pair<std::string, std::string>> not_run;
};

/// A back end that was asked for must be able to run.
Plan plan_runs(const Options& options);

/// The frame's digits or clusters, counted several times if networks are to run on them.
std::size_t work_of(const Frame& frame);

/// The default time limit grows with `records`.
harness::Supervision supervision_of(const Options& options, std::size_t records, bool emulated);

/// The command that repeats one run, on the options' input or else on `fixture`.
std::string replay_command(const Options& options, const Run& run, const std::string& fixture = {},
                           const std::string& fixture_settings = {});

}  // namespace driftlock::cli
