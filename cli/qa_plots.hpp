#pragma once

// The plots in a QA report's JSON.

#include <driftlock/cli/report.hpp>
#include <driftlock/harness/qa/plots.hpp>

namespace driftlock::cli {

/// An object with a member for each plot.
Json json_of(const harness::Plots& plots);

/// What an earlier `qa --json` wrote. Throws InputError unless a page can draw it.
Json read_qa_report(const std::string& path);

}  // namespace driftlock::cli
