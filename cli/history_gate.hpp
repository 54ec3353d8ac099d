#pragma once

#include <driftlock/bench/tracker/budgets.hpp>
#include <driftlock/bench/tracker/history.hpp>
#include <driftlock/harness/checklist.hpp>

namespace driftlock::cli {

/// Holds each series of the newest commit to what it was at the commit `since`, or else at its
/// first. Throws InputError if the history does not have that commit.
void gate_history(const std::vector<bench::Track>& tracks, const std::string& since,
                  const bench::Budgets& budgets, double minimum_effect,
                  harness::Checklist& checklist);

}  // namespace driftlock::cli
