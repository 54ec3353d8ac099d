// The call behind bench compare.

#include <driftlock/base/errors.hpp>
#include <driftlock/harness/modules.hpp>
#include "bench/report/common.hpp"
#include "bench/report/documents.hpp"

#include <cmath>

namespace driftlock::bench {
namespace {

using Outcome = report::Check::Outcome;

/// Two sides that are measured now take turns. A stored one is compared with what there is.
Verdicts run_comparison(const CompareRequest& request, const std::array<Side, 2>& sides, Plan plan,
                        std::array<Result, 2>& results) {
  std::optional<Workload> workload;
  std::vector<std::size_t> live;
  for (std::size_t i = 0; i < sides.size(); ++i) {
    if (sides[i].kind != Side::Kind::kResultFile) {
      live.push_back(i);
      continue;
    }
    results[i] = read_result(sides[i].path);
    restrict_to(plan, results[i]);
  }
  if (!live.empty()) workload.emplace(request, plan);
  for (const std::size_t i : live) {
    results[i].origin = workload->origin(sides[i].commit);
    results[i].origin.commit = sides[i].commit;
  }

  auto& [a, b] = results;
  require_same_work(a.origin, b.origin);
  std::vector<TimeVerdict> times;
  if (live.size() == 2) {
    const std::string label = sides[0].kind == sides[1].kind ? "module" : "";
    times = interleave(workload->command_for(sides[0], label),
                       workload->command_for(sides[1], label), plan, a, b);
  } else {
    plan.rounds = request.rounds.value_or(kDefaultRounds);
    for (const std::size_t i : live) measure(workload->command_for(sides[i]), plan, results[i]);
    times = judge_stored_times(a, b, plan.minimum_effect, request.any_machine);
  }
  Verdicts verdicts = conclude(a, b, std::move(times));
  if (live.size() < 2 && !verdicts.times.empty()) {
    verdicts.notes.emplace_back(
        "The runs were not interleaved, so a change in the machine's load can pass for one in the "
        "code.");
  }
  return verdicts;
}

/// Whether its module has declined that check, and was measured without it.
bool lacks_noisy_check(const Result& result) {
  constexpr std::string_view kLabel = "module,noisyCheck=false/";
  return (!result.figures.empty() && result.figures.begin()->first.starts_with(kLabel)) ||
         (!result.timings().empty() && result.timings()[0].name.starts_with(kLabel));
}

/// A time that is merely noisy is left out. One that looks like a regression, and can be neither
/// confirmed nor ruled out, is not checked.
report::Check check_of(const TimeVerdict& time, const Budgets& budgets, double minimum_effect) {
  const auto check = [&](Outcome outcome, const std::string& message) {
    return report::Check{"bench", time.name, outcome, message};
  };
  const auto allows = [&](double ratio) {
    return budgets.allows_time(time.name, time.seconds_a, ratio * time.seconds_a, minimum_effect);
  };
  const std::string change =
      fmt::format("{} is {}: {}", time.name, name_of(time.speed), change_text(time.ratio));
  if (!time.obstacle.empty())
    return check(Outcome::kUnchecked,
                 "the times, as " + time.obstacle + "; --any-machine allows that");
  if (!std::isfinite(time.ratio.high))
    return check(Outcome::kUnchecked, time.name + " has too few repetitions; each side needs 3");
  if (time.speed == Speed::kSlower && !allows(time.ratio.estimate))
    return check(Outcome::kFailed, change);
  if (time.speed != Speed::kTooNoisy || allows(time.ratio.high)) return check(Outcome::kPassed, "");
  return check(allows(time.ratio.estimate) ? Outcome::kLeftOut : Outcome::kUnchecked, change);
}

void record_times(const Verdicts& verdicts, const Budgets& budgets, double minimum_effect,
                  report::Report& report) {
  Json& times = report.json()["times"] = Json::array();
  std::size_t noisy = 0;
  for (const TimeVerdict& time : verdicts.times) {
    times.push_back({{"name", time.name},
                     {"verdict", time.obstacle.empty() ? name_of(time.speed) : "not comparable"},
                     {"seconds", {time.seconds_a, time.seconds_b}},
                     {"ratio", time.ratio.estimate},
                     {"interval", {time.ratio.low, time.ratio.high}},
                     {"rounds", time.rounds}});
    report.checklist().add(check_of(time, budgets, minimum_effect));
    noisy += report.checklist().checks().back().outcome == Outcome::kLeftOut ? 1 : 0;
  }
  if (noisy > 0 && noisy == verdicts.times.size())
    report.checklist().cannot_check("bench", "times", "every time is too noisy to tell");
}

/// Returns how many are regressions.
std::size_t record_figures(const Verdicts& verdicts, const Budgets& budgets,
                           report::Report& report) {
  Json& changes = report.json()["changed_figures"] = Json::array();
  std::size_t worse = 0;
  for (const FigureChange& change : verdicts.changes) {
    const std::string_view verdict = verdict_of(change, budgets);
    changes.push_back({{"name", change.name},
                       {"verdict", verdict},
                       {"values", {change.a, change.b}},
                       {"place", change.place}});
    worse += verdict == kWorse ? 1 : 0;
    report.checklist().add({"bench", change.name,
                            verdict == kWorse ? Outcome::kFailed : Outcome::kPassed,
                            fmt::format("{} went from {}", change.name, change_text(change))});
  }
  if (const std::size_t same = verdicts.figures_compared - verdicts.changes.size(); same > 0)
    report.checklist().pass("bench", fmt::format("{} unchanged figures", same));
  report.json()["figures_compared"] = verdicts.figures_compared;
  return worse;
}

void record_losses(const Verdicts& verdicts, const Budgets& budgets, report::Report& report) {
  Json& lost = report.json()["lost"] = Json::array();
  for (const auto& [name, reason, is_failure] : verdicts.losses) {
    lost.push_back({{"name", name}, {"reason", reason}, {"broken", is_failure}});
    const Outcome outcome = is_failure ? Outcome::kFailed : Outcome::kUnchecked;
    report.checklist().add({"bench", name, budgets.accepts(name) ? Outcome::kLeftOut : outcome,
                            fmt::format("{}: {}", name, reason)});
  }
  report.json().update(
      {{"only_a", verdicts.only_a}, {"only_b", verdicts.only_b}, {"notes", verdicts.notes}});
}

/// Returns the verdict on the whole.
Speed sum_up(const Verdicts& verdicts, std::size_t worse, ExitStatus status,
             report::Document& document) {
  const auto times = [&](Speed speed) {
    return std::ranges::count(verdicts.times, speed, &TimeVerdict::speed);
  };
  const std::size_t risen = std::ranges::count_if(verdicts.changes, &FigureChange::is_worse);
  document.add(fmt::format(
      "{}: {}; of {} exact figures, {} worse{} and {} better{}",
      status == kSuccess   ? "NO REGRESSION"
      : status == kFinding ? "REGRESSION"
                           : "INCONCLUSIVE",
      verdicts.times.empty() ? "no time was measured"
                             : fmt::format("{} slower, {} faster, {} same, {} without a verdict",
                                           times(Speed::kSlower), times(Speed::kFaster),
                                           times(Speed::kSame), times(Speed::kTooNoisy)),
      grouped(verdicts.figures_compared), worse,
      risen > worse ? fmt::format(", {} accepted", risen - worse) : "",
      verdicts.changes.size() - risen,
      verdicts.losses.empty() ? "" : fmt::format("; {} lost", verdicts.losses.size())));
  if (status != kSuccess) return status == kFinding ? Speed::kSlower : Speed::kTooNoisy;
  return times(Speed::kFaster) > 0 ? Speed::kFaster : Speed::kSame;
}

}  // namespace

report::Result compare_sides(const CompareRequest& request, report::Listener listener) {
  report::Report report("bench compare", std::move(listener));
  Plan plan = plan_of(request, kDefaultMostRounds, report);
  plan.minimum_effect = minimum_effect_of(request);
  const Budgets budgets = budgets_of(request);
  Recipe recipe = default_recipe();
  if (!request.build.empty()) recipe.command = request.build;
  if (!request.product.empty()) recipe.product = request.product;
  if (!request.checkouts.empty()) recipe.folder = request.checkouts;
  recipe.announce = [&](const std::string& commit) { report.say("Building {:.12}", commit); };
  if (std::ranges::any_of(request.backends, harness::is_module_path)) {
    throw InputError(
        "--backend would give both sides the same module; name it as A or B, or with --product");
  }
  require_side(request.b);  // Before A takes minutes to build.

  const std::array sides{find_side(request.a, recipe), find_side(request.b, recipe)};
  std::array<Result, 2> results;
  Verdicts verdicts = run_comparison(request, sides, plan, results);
  if (sides[0].kind == Side::Kind::kModule && sides[1].kind == sides[0].kind &&
      lacks_noisy_check(results[0]) != lacks_noisy_check(results[1])) {
    CompareRequest plainer = request;
    plainer.overrides.emplace_back("cluster.noisyCheck=false");
    results = {};
    verdicts = run_comparison(plainer, sides, plan, results);
  }
  auto& [a, b] = results;
  report::Document document;
  document.add(fmt::format("A is {} and B is {}{}{}.", request.a, request.b,
                           b.origin.workload.empty() ? "" : ": ", b.origin.workload));
  describe(verdicts, budgets, document);
  std::map<std::string, std::string> not_run = b.not_run;
  not_run.insert(a.not_run.begin(), a.not_run.end());
  report.json().update({{"a", request.a}, {"b", request.b}, {"not_run", not_run}});

  record_times(verdicts, budgets, plan.minimum_effect, report);
  const std::size_t worse = record_figures(verdicts, budgets, report);
  record_losses(verdicts, budgets, report);
  for (const Loss& loss : verdicts.losses) b.not_run.erase(loss.name);
  // What B has mended is no obstacle.
  std::erase_if(a.not_run, [&b = b](const auto& entry) {
    return !b.not_run.contains(entry.first) && b.timing(entry.first) != nullptr;
  });
  for (std::size_t i = 0; i < sides.size(); ++i) {
    const bool was_named = sides[i].kind == Side::Kind::kModule ||
                           (sides[i].kind == Side::Kind::kBuild && !request.backends.empty());
    std::erase_if(results[i].not_run,
                  [&](const auto& entry) { return budgets.accepts(entry.first); });
    account_for_not_run(results[i], was_named, plan, report.checklist());
  }
  if (verdicts.times.empty() && verdicts.figures_compared == 0)
    report.checklist().cannot_check("bench", "anything",
                                    "A and B have no benchmark or figure in common");

  report.json()["verdict"] =
      name_of(sum_up(verdicts, worse, report.checklist().status(), document));
  return publish(document, "no regression", report);
}

}  // namespace driftlock::bench
