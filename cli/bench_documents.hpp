#pragma once

// What the bench commands tell people.

#include <driftlock/bench/tracker/budgets.hpp>
#include <driftlock/bench/tracker/history.hpp>
#include <driftlock/bench/tracker/verdicts.hpp>
#include <driftlock/cli/document.hpp>

namespace driftlock::cli {

void describe(const bench::Result& result, Document& document);
void describe(const bench::Verdicts& verdicts, const bench::Budgets& budgets, Document& document);
void describe(const bench::Track& track, Document& document);

/// "better", "within budget", "mends a hazard" or kWorse, which alone is a regression.
std::string_view verdict_of(const bench::FigureChange& change, const bench::Budgets& budgets);
inline constexpr std::string_view kWorse = "worse";

std::string time_text(double seconds);

/// "1,024 to 2,048 (+100 %)".
std::string change_text(const bench::FigureChange& change);
/// "+10.2 % (+7.9 % to +12.6 %)".
std::string change_text(const bench::Ratio& ratio);

}  // namespace driftlock::cli
