#pragma once

// Findings for people and for CI systems.

#include <driftlock/harness/findings.hpp>

#include <nlohmann/json_fwd.hpp>

namespace driftlock::harness {

nlohmann::ordered_json json_of(const Finding& finding);

struct TestCase {
  enum class Outcome { kPassed, kFailed, kSkipped };

  std::string suite, name;
  Outcome outcome = Outcome::kPassed;
  /// Why it failed or was skipped, in a line and in full.
  std::string message, details;
  /// For a failure that is no hazard: the rule under which SARIF lists it.
  std::string rule;
};

/// A failed case; a skipped one if the finding is suppressed.
TestCase test_case_of(const Finding& finding, const std::string& suite);

std::string junit_of(const std::vector<TestCase>& cases);
/// SARIF 2.1.0, with the findings and with those cases that have a rule.
std::string sarif_of(const std::vector<Finding>& findings, const std::vector<TestCase>& cases);

}  // namespace driftlock::harness
