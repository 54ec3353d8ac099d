// The commands bench run, bench compare and bench history.

#include <driftlock/cli/bench_documents.hpp>
#include <driftlock/cli/bench_workload.hpp>
#include <driftlock/cli/progress.hpp>
#include <driftlock/cli/report.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/core/text.hpp>

#include <regex.h>

namespace driftlock::cli {
namespace {

using bench::Contestant;
using bench::Result;
using bench::Speed;
using harness::TestCase;
using Matcher = std::function<bool(const std::string&)>;

/// Whether a name contains a match of the extended regular expression.
Matcher matcher_of(const char* option, const std::string& pattern) {
  const auto compiled = std::make_shared<regex_t>();
  if (regcomp(compiled.get(), pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0)
    throw InputError(
        fmt::format("{}: {} is no regular expression", option, quoted_excerpt(pattern)));
  const std::shared_ptr<regex_t> freeing(compiled.get(), [compiled](regex_t* it) { regfree(it); });
  return [freeing](const std::string& name) {
    return regexec(freeing.get(), name.c_str(), 0, nullptr, 0) == 0;
  };
}

double minimum_effect_of(const BenchOptions& options) {
  const double percent = options.minimum_effect.empty()
                             ? 100 * bench::Plan().minimum_effect
                             : parse_number<double>(options.minimum_effect).value_or(0);
  if (!(percent > 0 && percent <= 1000))
    throw InputError("--min-effect must be a percentage above 0 and up to 1000");
  return percent / 100;
}

bench::Plan plan_of(const Options& options, int default_rounds) {
  const BenchOptions& own = options.bench;
  if (!own.only.empty() && own.only != "times" && own.only != "figures")
    throw InputError("--only takes times or figures");
  bench::Plan plan{.times = own.only != "figures",
                   .figures = own.only != "times",
                   .rounds = own.rounds.value_or(default_rounds),
                   .minimum_effect = minimum_effect_of(own)};
  if (plan.rounds < 1 || plan.rounds > 10000) throw InputError("--rounds must be from 1 to 10000");
  if (!own.filter.empty()) plan.wants = matcher_of("--filter", own.filter);
  plan.timeout_seconds = timeout_of(options, plan.timeout_seconds);
  plan.progress = [&options](const std::string& step, int done, int total) {
    show_progress(options, step, done, total);
  };
  return plan;
}

/// One that was asked for must not be passed over. Its registers and spills need no device.
void require_backends(const Options& options, const bench::Plan& plan, const Contestant& contestant,
                      const Result& result) {
  const bool were_chosen =
      contestant.kind == Contestant::Kind::kModule ||
      (contestant.kind == Contestant::Kind::kBuild && !options.backends.empty());
  if (!were_chosen) return;
  for (const auto& [name, reason] : result.not_run) {
    if (plan.times || !result.has_figures_of(name))
      throw BackendUnavailable(fmt::format("back end {} cannot run here: {}", name, reason));
  }
}

void note_not_run(const std::map<std::string, std::string>& not_run, Document& document,
                  Report& report) {
  for (const auto& [name, reason] : not_run) {
    document.add(fmt::format("{} was not run: {}.", name, reason));
    report.add_case({"bench", name, TestCase::Outcome::kSkipped, reason});
  }
}

ExitStatus publish(const Document& document, Report& report, ExitStatus status = kSuccess) {
  if (status == kSuccess) {
    report.say("{}", document.text());
  } else {
    report.print(document.text());
  }
  report.set_markdown(document.markdown());
  return report.finish(status);
}

/// Two sides that are measured now take turns. A stored one is compared with what there is.
bench::Verdicts run_comparison(const Options& options, const std::array<Contestant, 2>& sides,
                               bench::Plan plan, std::array<Result, 2>& results) {
  std::optional<Workload> workload;
  std::vector<std::size_t> live;
  for (std::size_t i = 0; i < sides.size(); ++i) {
    if (sides[i].kind != Contestant::Kind::kResultFile) {
      live.push_back(i);
      continue;
    }
    results[i] = bench::read_result(sides[i].path);
    restrict_to(plan, results[i]);
  }
  if (!live.empty()) workload.emplace(options);
  for (const std::size_t i : live) {
    results[i].origin = workload->origin(sides[i].commit);
    results[i].origin.commit = sides[i].commit;
  }

  auto& [a, b] = results;
  bench::require_same_work(a.origin, b.origin);
  std::vector<bench::TimeVerdict> times;
  if (live.size() == 2) {
    const std::string label = sides[0].kind == sides[1].kind ? "module" : "";
    times = interleave(workload->command_for(sides[0], label),
                       workload->command_for(sides[1], label), plan, a, b);
  } else {
    plan.rounds = options.bench.rounds.value_or(bench::kDefaultRounds);
    for (const std::size_t i : live) measure(workload->command_for(sides[i]), plan, results[i]);
    times = judge_stored_times(a, b, plan.minimum_effect);
  }
  for (const std::size_t i : live) require_backends(options, plan, sides[i], results[i]);
  bench::Verdicts verdicts = conclude(a, b, std::move(times));
  if (live.size() < 2 && !verdicts.times.empty()) {
    verdicts.notes.emplace_back(
        "The runs were not interleaved, so a change in the machine's load can pass for one in the "
        "code.");
  }
  return verdicts;
}

/// Fills the JSON and the test cases, and returns how many regressions are not accepted.
std::size_t record(const bench::Verdicts& verdicts, const Matcher& is_accepted, Report& report) {
  using enum TestCase::Outcome;
  std::size_t regressions = 0;
  const auto judge = [&](const std::string& name, bool is_worse, bool is_clear,
                         const std::string& message) {
    const bool fails = is_worse && !is_accepted(name);
    regressions += fails ? 1 : 0;
    report.add_case({"bench", name, fails ? kFailed : (is_clear ? kPassed : kSkipped), message});
  };
  Json& json = report.json();
  json["times"] = json["changed_figures"] = Json::array();
  for (const bench::TimeVerdict& time : verdicts.times) {
    json["times"].push_back({{"name", time.name},
                             {"verdict", name_of(time.speed)},
                             {"seconds", {time.seconds_a, time.seconds_b}},
                             {"ratio", time.ratio.estimate},
                             {"interval", {time.ratio.low, time.ratio.high}},
                             {"rounds", time.rounds}});
    judge(time.name, time.speed == Speed::kSlower, time.speed != Speed::kTooNoisy,
          fmt::format("{}: {}", name_of(time.speed), change_text(time.ratio)));
  }
  for (const bench::FigureChange& change : verdicts.changes) {
    json["changed_figures"].push_back({{"name", change.name},
                                       {"verdict", change.is_worse() ? "worse" : "better"},
                                       {"values", {change.a, change.b}},
                                       {"place", change.place}});
    judge(change.name, change.is_worse(), true, change_text(change));
  }
  json["lost"] = Json::array();
  for (const auto& [name, reason, is_failure] : verdicts.losses) {
    json["lost"].push_back({{"name", name}, {"reason", reason}, {"broken", is_failure}});
    judge(name, is_failure, false, reason);
  }
  if (const std::size_t same = verdicts.figures_compared - verdicts.changes.size(); same > 0)
    report.add_case({"bench", fmt::format("{} unchanged figures", same)});
  json["figures_compared"] = verdicts.figures_compared;
  json["only_a"] = verdicts.only_a;
  json["only_b"] = verdicts.only_b;
  json["notes"] = verdicts.notes;
  return regressions;
}

/// Returns the verdict on the whole.
Speed sum_up(const bench::Verdicts& verdicts, std::size_t regressions, Document& document) {
  const auto times = [&](Speed speed) {
    return static_cast<std::size_t>(
        std::ranges::count(verdicts.times, speed, &bench::TimeVerdict::speed));
  };
  const std::size_t worse = std::ranges::count_if(verdicts.changes, &bench::FigureChange::is_worse);
  Speed whole = times(Speed::kFaster) > 0 ? Speed::kFaster : Speed::kSame;
  if (times(Speed::kTooNoisy) > 0 || !verdicts.losses.empty()) whole = Speed::kTooNoisy;
  if (regressions > 0) whole = Speed::kSlower;
  constexpr std::array kWords{"NO REGRESSION", "REGRESSION", "NO REGRESSION", "INCONCLUSIVE"};
  const std::size_t broken = std::ranges::count_if(verdicts.losses, &bench::Loss::is_failure);
  const std::size_t accepted = times(Speed::kSlower) + worse + broken - regressions;
  document.add(fmt::format(
      "{}: {} slower, {} faster, {} same, {} too noisy to tell; of {} exact figures, {} worse and "
      "{} better{}{}",
      kWords[static_cast<std::size_t>(whole)], times(Speed::kSlower), times(Speed::kFaster),
      times(Speed::kSame), times(Speed::kTooNoisy), grouped(verdicts.figures_compared), worse,
      verdicts.changes.size() - worse,
      verdicts.losses.empty() ? "" : fmt::format("; {} lost", verdicts.losses.size()),
      accepted > 0 ? fmt::format("; {} accepted by --accept", accepted) : ""));
  return whole;
}

Json json_of(const bench::Track& track) {
  Json all = Json::array();
  for (const bench::Series& series : track.series) {
    Json points = Json::array();
    for (const auto& [commit, value, low, high] : series.points)
      points.push_back(series.is_time ? Json{commit, value, low, high} : Json{commit, value});
    Json changes = Json::array();
    for (const auto& [commit, before, after] : series.changes)
      changes.push_back({{"commit", track.commits[commit]}, {"before", before}, {"after", after}});
    all.push_back({{"name", series.name},
                   {"device", series.device},
                   {"kind", series.is_time ? "seconds" : "exact"},
                   {"points", points},
                   {"changes", changes}});
  }
  return {{"hardware", track.hardware},
          {"workload", track.workload},
          {"commits", track.commits},
          {"series", all},
          {"notes", track.notes}};
}

}  // namespace

ExitStatus bench_run(const Options& options) {
  Report report("bench run", options);
  const bench::Plan plan = plan_of(options, bench::kDefaultRounds);
  const Workload workload(options);
  const Contestant build{Contestant::Kind::kBuild, bench::own_program()};
  Result result{.origin = workload.origin(options.bench.commit)};
  if (!options.bench.history.empty()) bench::require_origin(result.origin);
  measure(workload.command_for(build), plan, result);
  require_backends(options, plan, build, result);
  if (result.timings.empty() && result.figures.empty())
    throw InputError("nothing was measured; emulated back ends have figures, but no times");

  Document document;
  describe(result, document);
  note_not_run(result.not_run, document, report);
  report.json().update(bench::json_of(result));
  if (!options.output.empty()) report.output().stream() << report.json_text();
  if (!options.bench.history.empty())
    document.add("Added " + add_to_history(options.bench.history, result).string());
  return publish(document, report);
}

ExitStatus bench_compare(const Options& options) {
  Report report("bench compare", options);
  const BenchOptions& own = options.bench;
  const bench::Plan plan = plan_of(options, bench::kDefaultMostRounds);
  const Matcher is_accepted = matcher_of("--accept", own.accept.empty() ? "^$" : own.accept);
  bench::Recipe recipe = bench::default_recipe();
  if (!own.build.empty()) recipe.command = own.build;
  if (!own.product.empty()) recipe.product = own.product;
  if (!own.checkouts.empty()) recipe.folder = own.checkouts;
  recipe.announce = [&](const std::string& commit) { report.say("Building {:.12}", commit); };
  if (std::ranges::any_of(options.backends, harness::is_module_path)) {
    throw InputError(
        "--backend would give both sides the same module; name it as A or B, or with --product");
  }
  bench::require_contestant(own.b);  // Before A takes minutes to build.

  std::array<Result, 2> results;
  const bench::Verdicts verdicts = run_comparison(
      options, {find_contestant(own.a, recipe), find_contestant(own.b, recipe)}, plan, results);
  auto& [a, b] = results;
  Document document;
  document.add(fmt::format("A is {} and B is {}{}{}.", own.a, own.b,
                           b.origin.workload.empty() ? "" : ": ", b.origin.workload));
  describe(verdicts, document);
  b.not_run.merge(a.not_run);
  report.json().update({{"a", own.a}, {"b", own.b}, {"not_run", b.not_run}});
  for (const bench::Loss& loss : verdicts.losses) {
    if (loss.is_failure) b.not_run.erase(loss.name);
  }
  note_not_run(b.not_run, document, report);

  const std::size_t regressions = record(verdicts, is_accepted, report);
  report.json()["verdict"] = name_of(sum_up(verdicts, regressions, document));
  return publish(document, report, regressions > 0 ? kFinding : kSuccess);
}

ExitStatus bench_history(const Options& options) {
  Report report("bench history", options);
  const BenchOptions& own = options.bench;
  const double minimum_effect = minimum_effect_of(own);
  if (own.added.empty() && !(own.commit + own.hardware).empty())
    throw InputError("--commit and --hardware need --add");
  std::vector<Result> added;
  for (const std::string& file : own.added) {
    bench::Origin& origin = added.emplace_back(bench::read_result(file)).origin;
    const bench::Origin here = bench::origin_here(own.commit);
    if (origin.commit.empty() || !own.commit.empty())
      std::tie(origin.commit, origin.ancestors) = std::tie(here.commit, here.ancestors);
    if (origin.hardware.empty()) origin.hardware = here.hardware;
    if (!own.hardware.empty()) origin.hardware = own.hardware;
    if (origin.date.empty()) origin.date = here.date;
    in_context(file, [&] { bench::require_origin(origin); });
  }
  for (const Result& result : added)
    report.say("Added {}", add_to_history(own.history, result).string());

  Document document;
  report.json()["folder"] = own.history;
  for (const bench::Track& track : bench::read_history(own.history, minimum_effect)) {
    describe(track, document);
    report.json()["tracks"].push_back(json_of(track));
  }
  report.set_page(harness::Page::kHistory, {});
  return publish(document, report);
}

}  // namespace driftlock::cli
