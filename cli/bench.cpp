// The command bench run, and what the other two share with it.

#include <driftlock/cli/bench.hpp>

#include <driftlock/cli/bench_documents.hpp>
#include <driftlock/cli/progress.hpp>
#include <driftlock/cli/setup.hpp>

namespace driftlock::cli {

double minimum_effect_of(const BenchOptions& options) {
  const double percent = options.minimum_effect.empty()
                             ? 100 * bench::Plan().minimum_effect
                             : parse_number<double>(options.minimum_effect).value_or(0);
  if (!(percent > 0 && percent <= 1000))
    throw InputError("--min-effect must be a percentage above 0 and up to 1000");
  return percent / 100;
}

bench::Budgets budgets_of(const BenchOptions& options) {
  bench::Budgets budgets;
  if (!options.accept.empty()) in_context("--accept", [&] { budgets.accept(options.accept); });
  for (const std::string& budget : options.budgets)
    in_context("--budget", [&] { budgets.add(budget); });
  return budgets;
}

bench::Plan bench_plan_of(const Options& options, int default_rounds) {
  const BenchOptions& own = options.bench;
  if (!own.only.empty() && own.only != "times" && own.only != "figures")
    throw InputError("--only takes times or figures");
  bench::Plan plan{.times = own.only != "figures",
                   .figures = own.only != "times",
                   .rounds = own.rounds.value_or(default_rounds),
                   .minimum_effect = minimum_effect_of(own)};
  if (plan.rounds < 1 || plan.rounds > 10000) throw InputError("--rounds must be from 1 to 10000");
  if (!own.filter.empty())
    plan.wants = in_context("--filter", [&] { return bench::matcher_of(own.filter); });
  plan.timeout_seconds = timeout_of(options, plan.timeout_seconds);
  plan.progress = [&options](const std::string& step, int done, int total) {
    show_progress(options, step, done, total);
  };
  return plan;
}

void account_for_not_run(const bench::Result& result, bool was_named, const bench::Plan& plan,
                         harness::Checklist& checklist) {
  for (const auto& [name, reason] : result.not_run) {
    const bool is_needed = was_named && (plan.times || !result.has_figures_of(name));
    if (bench::is_absence(reason) && !is_needed) {
      checklist.leave_out("bench", name, fmt::format("{} was not run: {}", name, reason));
    } else {
      checklist.cannot_check("bench", name, fmt::format("{} cannot run here: {}", name, reason));
    }
  }
}

ExitStatus publish(const Document& document, const std::string& if_passed, Report& report) {
  if (report.checklist().status() == kSuccess) {
    report.say("{}", document.text());
  } else {
    report.print(document.text());
  }
  report.set_markdown(document.markdown());
  const std::vector<std::string> failures =
      report.checklist().reasons(harness::Check::Outcome::kFailed);
  std::string if_failed = failures.empty() ? "" : failures.front();
  if (failures.size() > 1) if_failed += fmt::format(", and {} more", failures.size() - 1);
  return report.conclude(if_passed, if_failed);
}

ExitStatus bench_run(const Options& options) {
  Report report("bench run", options);
  report.expect_output(io::Format::kJson);
  const BenchOptions& own = options.bench;
  const bench::Plan plan = bench_plan_of(options, bench::kDefaultRounds);
  if (!own.history.empty() && options.backends.empty() && own.commit.empty() &&
      bench::is_in_another_project()) {
    throw InputError(
        "--history would file driftlock's own kernels under this repository's commit; name your "
        "module with --backend");
  }
  const Workload workload(options);
  bench::Result result;
  result.origin = workload.origin(own.commit);
  if (!own.history.empty()) bench::require_origin(result.origin);
  measure(workload.command_for({bench::Contestant::Kind::kBuild, bench::own_program()}), plan,
          result);
  if (result.timings().empty() && result.figures.empty()) {
    std::string cause = "emulated back ends have figures, but no times";
    for (const auto& [name, reason] : result.not_run)
      cause = fmt::format("back end {} cannot run here: {}", name, reason);
    throw BackendUnavailable("nothing was measured; " + cause);
  }

  // What could be measured is kept, whatever became of the rest.
  report.checklist().pass("bench", "measurement");
  account_for_not_run(result, !options.backends.empty(), plan, report.checklist());
  Document document;
  describe(result, document);
  report.json().update(bench::json_of(result));
  if (!options.output.empty()) report.output().stream() << report.json_text();
  if (!own.history.empty()) document.add("Added " + add_to_history(own.history, result).string());
  return publish(document,
                 fmt::format("{} times and {} exact figures were measured", result.timings().size(),
                             grouped(result.figures.size())),
                 report);
}

}  // namespace driftlock::cli
