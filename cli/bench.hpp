#pragma once

// What bench run, bench compare and bench history share.

#include <driftlock/bench/tracker/budgets.hpp>
#include <driftlock/cli/bench_workload.hpp>
#include <driftlock/cli/document.hpp>
#include <driftlock/cli/report.hpp>

namespace driftlock::cli {

/// As a share.
double minimum_effect_of(const BenchOptions& options);
bench::Budgets budgets_of(const BenchOptions& options);
bench::Plan bench_plan_of(const Options& options, int default_rounds);

/// A back end that is absent is left out, unless it `was_named`. Even then, its registers and
/// spills need no device.
void account_for_not_run(const bench::Result& result, bool was_named, const bench::Plan& plan,
                         harness::Checklist& checklist);

/// Prints the document, and gives the verdict.
ExitStatus publish(const Document& document, const std::string& if_passed, Report& report);

}  // namespace driftlock::cli
