#pragma once

// The parts from which `report_figures` makes a report.

#include <driftlock/harness/qa/score.hpp>
#include "src/report/report.hpp"

namespace driftlock::harness {

/// Null if there is nothing to take a share of.
Json share(std::size_t part, std::size_t whole);
std::string fraction_text(std::size_t part, std::size_t whole);

/// Prints a rate, and adds it to `json` as KEY, with its interval as KEY_low and KEY_high.
void report_rate(const std::string& label, const std::string& key, Tally tally, Json& json,
                 report::Report& report);

/// The pulls, χ² and dE/dx. What could not be measured has figures without values, so that a
/// requirement on one misses.
void report_fits(const Scores& scores, report::Report& report);

/// Loopers, secondaries, and the clusters that compression drops.
void report_slow_particles(const Scores& scores, report::Report& report);

}  // namespace driftlock::harness
