#pragma once

// `driftlock qa` as a call. docs/qa.md is the manual.

#include <driftlock/core/stage_settings.hpp>
#include <driftlock/report/result.hpp>

#include <optional>

namespace driftlock::harness {

/// Each member is the command's argument or option of that name, and is empty if it is not given.
struct QaRequest {
  std::string input;
  std::string clusters, truth, truth_hits, overlay;
  std::vector<std::string> requirements;  ///< Each is the text of one --require.
  /// Whether the JSON report gets the plots. The command asks for them with --json or --html.
  bool plots = false;
  std::string match;  ///< "position", which is the default, or "labels".
  std::optional<int> threads;
  /// What --detector, --geometry and --set describe, for tables that do not tell their detector.
  std::optional<DetectorSettings> detector;
};

/// The result has a verdict only if there are requirements. Throws InputError.
report::Result score_files(const QaRequest& request, report::Listener listener = {});

}  // namespace driftlock::harness
