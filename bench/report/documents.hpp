#pragma once

// What the bench commands tell people.

#include "bench/tracker/budgets.hpp"
#include "bench/tracker/history.hpp"
#include "bench/tracker/verdicts.hpp"
#include "src/report/document.hpp"

namespace driftlock::bench {

void describe(const Result& result, report::Document& document);
void describe(const Verdicts& verdicts, const Budgets& budgets, report::Document& document);
void describe(const Track& track, report::Document& document);

/// "better", "within budget", "mends a hazard" or kWorse, which alone is a regression.
std::string_view verdict_of(const FigureChange& change, const Budgets& budgets);
inline constexpr std::string_view kWorse = "worse";

std::string time_text(double seconds);

/// "1,024 to 2,048 (+100 %)".
std::string change_text(const FigureChange& change);
/// "+10.2 % (+7.9 % to +12.6 %)".
std::string change_text(const Ratio& ratio);

}  // namespace driftlock::bench
