#pragma once

#include <driftlock/harness/qa/score.hpp>
#include "src/report/report.hpp"

namespace driftlock::harness {

/// As `--match` and the report spell it.
const char* name_of(Matching matching);

/// Adds the figures to the report, as lines and as JSON. With `has_fits` the tracks have fitted
/// errors, so the JSON names their pulls even if none could be measured.
void report_figures(const Scores& scores, bool has_fits, report::Report& report);

/// The report's `plots`, which has a member for the clusters and for each kind of track.
Json plots_json_of(const Scores& scores);

}  // namespace driftlock::harness
