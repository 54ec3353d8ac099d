#pragma once

#include <driftlock/report/checklist.hpp>
#include "bench/tracker/budgets.hpp"
#include "bench/tracker/history.hpp"

namespace driftlock::bench {

/// Holds each series of the newest commit to what it was at the commit `since`, or else at its
/// first. Throws InputError if the history does not have that commit.
void gate_history(const std::vector<Track>& tracks, const std::string& since,
                  const Budgets& budgets, double minimum_effect, report::Checklist& checklist);

}  // namespace driftlock::bench
