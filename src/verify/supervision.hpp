#pragma once

// Verification that survives a back end's crash or hang.

#include <driftlock/report/findings.hpp>
#include "src/verify/program/program.hpp"
#include "src/verify/verifier.hpp"

namespace driftlock::verify {

struct Supervision {
  /// For each isolated stage, and for the chain.
  double timeout_seconds = 60;
  int processes = 1;
  /// Gives up the protection, for debuggers and profilers.
  bool in_process = false;
  /// Hazards that this takes are known. After any other, a trial has only a tenth of its time limit
  /// left, since kernels that race may compute for ever on what they have read.
  std::function<bool(const Hazard&)> is_suppressed;
  WaitListener on_wait;
};

/// A listener that says from time to time that `who` is still at work, counted from now.
WaitListener telling_of_long_waits(const std::string& who, report::Report& report);

/// An isolated stage, or without one the chain.
using Part = std::optional<Stage>;

/// A part on one module or program.
struct Trial {
  std::string module;
  Part part;
  /// It runs in place of a module.
  std::shared_ptr<const Program> program;
  /// Whether the part is compression, and the module's own codec does it.
  bool is_of_codec = false;
};

struct PartResult {
  Trial trial;
  /// One for an isolated stage, and one for each stage of a chain.
  std::vector<Comparison> comparisons;
  std::vector<Hazard> hazards;
  bool timed_out = false;
  /// As the back end names it under this schedule. Empty if the trial did not come to its end, and
  /// its hazards are then those that it had met so far.
  std::string device;
  /// For a program on the virtual device, whether any kernel has run.
  bool has_launched = false;
};

/// Makes each trial on a fresh back end, in a process of its own. If that crashes or hangs, the
/// stage that it was in has failed. Only an isolated stage can have more than one schedule.
std::vector<PartResult> check_parts(const Verifier& verifier, const std::vector<Trial>& trials,
                                    const std::vector<ProcessingSettings>& schedules,
                                    const Supervision& supervision);

/// What a back end says of itself.
struct Probe {
  std::string device;
  bool emulated = false, checked = false, takes_any_warp_size = false;
  std::vector<Stage> stages;
  SourceLine origin;
  /// For an emulated module that is not checked: the path of its twin, or else why it has none.
  std::string twin, why_no_twin;
  /// The files that came into the process with it: the module, its libraries and a GPU's driver.
  std::vector<std::string> libraries;
  bool has_codec = false;
  std::vector<Stage> substages;
  bool takes_any_detector = false;
};

/// Loads and creates it in another process: a vendor's runtime does not survive a fork. Throws what
/// that throws, and DeviceFault if it crashes or hangs.
Probe probe(const std::string& backend, const ProcessingSettings& processing,
            const Supervision& supervision);

}  // namespace driftlock::verify
