#pragma once

// Comparisons in words and in JSON.

#include "src/report/report.hpp"
#include "src/verify/compare/comparison.hpp"

namespace driftlock::verify {

/// "12,345 clusters, 678 tracklets", or the reason why nothing was compared.
std::string records_text(const Comparison& comparison);

Json to_json(const std::vector<Figure>& figures);
Json to_json(const std::vector<Comparison>& comparisons, const char* side_a = "reference",
             const char* side_b = "back end");

/// Gives the last line of a report, and its files.
report::Result conclude(Verdict verdict, std::size_t hazards, report::Report& report);

}  // namespace driftlock::verify
