#pragma once

// Runs a built program under several schedules, and compares what it prints.

#include <driftlock/core/program_run.hpp>
#include <driftlock/harness/child.hpp>

namespace driftlock::harness {

struct ProgramCall {
  std::string executable;
  ProgramRequest request;
  std::vector<std::string> arguments;
  std::string input = "/dev/null";
  double timeout_seconds = 300;
};

struct ProgramOutcome {
  ProgramCall call;
  std::string output, errors;
  std::uint64_t launches = 0;
  /// The program's own failure is among them.
  std::vector<Hazard> hazards;
  /// Whether it was cut short, by the emulator or by the time limit.
  bool stopped = false;
  bool failed = false;
};

/// Throws InputError if the program reaches a feature that the emulator lacks.
ProgramOutcome run_program(const ProgramCall& call);

/// Nothing if the two print the same, apart from lines that differ between runs of one schedule
/// too, such as times. To find those it runs both again.
std::optional<Hazard> compare_outputs(const ProgramOutcome& a, const ProgramOutcome& b);

std::string schedule_name(const ProgramRequest& request);

}  // namespace driftlock::harness
