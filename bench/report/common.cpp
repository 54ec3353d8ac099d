#include "bench/report/common.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/child.hpp"

namespace driftlock::bench {

double minimum_effect_of(const BudgetOptions& options) {
  const double percent = options.minimum_effect.empty()
                             ? 100 * Plan().minimum_effect
                             : parse_number<double>(options.minimum_effect).value_or(0);
  if (!(percent > 0 && percent <= 1000))
    throw InputError("--min-effect must be a percentage above 0 and up to 1000");
  return percent / 100;
}

Budgets budgets_of(const BudgetOptions& options) {
  Budgets budgets;
  if (!options.accept.empty()) in_context("--accept", [&] { budgets.accept(options.accept); });
  for (const std::string& budget : options.budgets)
    in_context("--budget", [&] { budgets.add(budget); });
  return budgets;
}

Plan plan_of(const MeasureOptions& options, int default_rounds, const report::Report& report) {
  if (!options.only.empty() && options.only != "times" && options.only != "figures")
    throw InputError("--only takes times or figures");
  Plan plan{.times = options.only != "figures",
            .figures = options.only != "times",
            .rounds = options.rounds.value_or(default_rounds)};
  if (plan.rounds < 1 || plan.rounds > 10000) throw InputError("--rounds must be from 1 to 10000");
  if (!options.filter.empty())
    plan.wants = in_context("--filter", [&] { return matcher_of(options.filter); });
  plan.timeout_seconds = timeout_of(options.timeout, plan.timeout_seconds);
  plan.progress = [&report](const std::string& step, int done, int total) {
    report.show_progress(step, done, total);
  };
  return plan;
}

void account_for_not_run(const Result& result, bool was_named, const Plan& plan,
                         report::Checklist& checklist) {
  for (const auto& [name, reason] : result.not_run) {
    const bool is_needed = was_named && (plan.times || !result.has_figures_of(name));
    if (is_absence(reason) && !is_needed) {
      checklist.leave_out("bench", name, fmt::format("{} was not run: {}", name, reason));
    } else {
      checklist.cannot_check("bench", name, fmt::format("{} cannot run here: {}", name, reason));
    }
  }
}

report::Result publish(const report::Document& document, const std::string& if_passed,
                       report::Report& report) {
  if (report.checklist().status() == kSuccess) {
    report.say("{}", document.text());
  } else {
    report.print(document.text());
  }
  report.set_markdown(document.markdown());
  const std::vector<std::string> failures =
      report.checklist().reasons(report::Check::Outcome::kFailed);
  std::string if_failed = failures.empty() ? "" : failures.front();
  if (failures.size() > 1) if_failed += fmt::format(", and {} more", failures.size() - 1);
  return report.conclude(if_passed, if_failed);
}

}  // namespace driftlock::bench
