#pragma once

// A QA report's single numbers, named by their place in its JSON: `tracks.pulls.y.width`.

#include "src/report/report.hpp"

namespace driftlock::harness {

struct Requirement {
  std::string figure;
  bool at_least;
  double limit;
};

/// Each text holds `FIGURE>=NUMBER` or `FIGURE<=NUMBER`, or several separated by semicolons. Throws
/// InputError.
std::vector<Requirement> parse_requirements(const std::vector<std::string>& texts);

/// Tells how the report's figures meet them, and finishes the report. A figure without a value
/// misses its requirement. Throws InputError if the report has no such figure.
report::Result check_requirements(const std::vector<Requirement>& requirements,
                                  report::Report& report);

/// Prints the main figures beside those of another report.
void report_beside(const Json& other, report::Report& report);

}  // namespace driftlock::harness
