#pragma once

// Comparisons in words and in JSON.

#include <driftlock/cli/report.hpp>
#include <driftlock/harness/comparison.hpp>

namespace driftlock::cli {

/// "12,345 clusters, 678 tracklets", or the reason why nothing was compared.
std::string records_text(const harness::Comparison& comparison);

Json to_json(const std::vector<harness::Comparison>& comparisons, const char* side_a = "reference",
             const char* side_b = "back end");

/// Gives the last line of a report, and its files.
ExitStatus conclude(harness::Verdict verdict, std::size_t hazards, Report& report);

}  // namespace driftlock::cli
