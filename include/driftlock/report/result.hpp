#pragma once

// What the long calls, such as `verify::run`, tell while they work and give back at their end. The
// command prints the one and writes the other to its report files.

#include <driftlock/report/checklist.hpp>
#include <driftlock/report/findings.hpp>

#include <functional>

namespace driftlock::report {

/// Each member may be left empty. What one throws ends the call.
struct Listener {
  /// Runs once, when the request has been accepted and before the work begins.
  std::function<void()> begin;
  /// Gets each line of the account for people. Findings and failures are important.
  std::function<void(const std::string& line, bool is_important)> line;
  std::function<void(const std::string& task, std::size_t done, std::size_t total)> progress;
};

struct Result {
  /// For a call that gives no verdict, this is kSuccess and the next four are empty.
  ExitStatus status = kSuccess;
  /// The verdict in one line, which starts with PASSED, FAILED or NOT CHECKED.
  std::string summary;
  Checklist checklist;
  std::vector<Finding> findings;
  /// A summary for a pull request.
  std::string markdown;
  /// The whole report, as the command's --json writes it.
  std::string json;
  /// What an HTML page shows beside that report, as a JSON object. It may be empty.
  std::string page_data;
};

}  // namespace driftlock::report
