#pragma once

// Findings for people and for CI systems.

#include <driftlock/report/checklist.hpp>
#include <driftlock/report/findings.hpp>

#include <nlohmann/json_fwd.hpp>

namespace driftlock::report {

nlohmann::ordered_json json_of(const Finding& finding);

/// A failed check; one that is left out if the finding is suppressed.
Check check_of(const Finding& finding, const std::string& suite);

std::string junit_of(const Checklist& checklist);

/// SARIF 2.1.0, with the findings that are not suppressed, and with the failed checks that have a
/// rule. Those of one rule, place and message are one result. GitHub refuses a result without a
/// location, so a finding that has no line is put at its `origin`.
std::string sarif_of(const std::vector<Finding>& findings, const Checklist& checklist);

}  // namespace driftlock::report
