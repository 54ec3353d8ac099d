#pragma once

// The plots in a QA report's JSON.

#include <driftlock/harness/qa/plots.hpp>
#include "src/report/report.hpp"

namespace driftlock::harness {

/// An object with a member for each plot.
Json json_of(const Plots& plots);

/// What an earlier `qa --json` wrote. Throws InputError unless a page can draw it.
Json read_qa_report(const std::string& path);

}  // namespace driftlock::harness
