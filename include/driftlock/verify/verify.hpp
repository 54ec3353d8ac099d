#pragma once

// `driftlock verify` as a call. docs/verify.md is the manual.

#include <driftlock/campaign/options.hpp>
#include <driftlock/report/result.hpp>

namespace driftlock::verify {

/// Each member is the command's option of that name. The default request holds every back end that
/// is present to the reference, on the standard frames.
struct Request : campaign::SimulationOptions {
  std::string input;
  std::vector<std::string> backends;
  std::vector<std::string> optional_backends;  ///< As --if-present.
  /// A command for the shell, which is verified in place of any back end. docs/programs.md has
  /// its placeholders.
  std::string program;
  /// One stage, or several with commas between them, which are then run as one.
  std::string stage;
  /// Commands like `program`. The first takes the place of our reference, and the second gives back
  /// the clusters from a compressor's own bytes.
  std::string reference, decoder;
  bool virtual_device = false;
  /// Holds a stage to its purpose, and not to the reference's bits. docs/contracts.md has the
  /// rules.
  bool contract = false;
  std::vector<std::string> margins;  ///< Each is the text of one --margin, such as "fakes=2%".
  std::optional<double> budget;
  std::string only, tolerance, suppressions, fixtures;
  std::optional<int> schedules, timeout, shrink_seconds;
  bool unchecked = false, may_decline = false;
  /// Otherwise each back end runs in a forked process, so that a crash or a hang is a finding. A
  /// program that has already used a GPU must set this, as the vendors' runtimes do not survive a
  /// fork.
  bool in_process = false;
  /// The first word of the commands that replay a failure.
  std::string own_name = "driftlock";
};

/// Throws InputError for a bad request, and BackendUnavailable if a named back end cannot run here.
report::Result run(const Request& request, report::Listener listener = {});

}  // namespace driftlock::verify
