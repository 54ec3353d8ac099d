#pragma once

// A QA report's single numbers, named by their place in its JSON: `tracks.pulls.y.width`.

#include <driftlock/cli/report.hpp>

namespace driftlock::cli {

struct Requirement {
  std::string figure;
  bool at_least;
  double limit;
};

/// Each text holds `FIGURE>=NUMBER` or `FIGURE<=NUMBER`, or several separated by semicolons. Throws
/// InputError.
std::vector<Requirement> parse_requirements(const std::vector<std::string>& texts);

/// Tells how the report's figures meet them, and finishes the report. One that has no value does
/// not. Throws InputError if the report has no such figure.
ExitStatus check_requirements(const std::vector<Requirement>& requirements, Report& report);

/// Prints the main figures beside those of another report.
void report_beside(const Json& other, Report& report);

}  // namespace driftlock::cli
