// The command bench history.

#include <driftlock/bench/tracker/change_points.hpp>
#include <driftlock/cli/bench.hpp>
#include <driftlock/cli/bench_documents.hpp>
#include <driftlock/core/errors.hpp>

namespace driftlock::cli {
namespace {

using bench::Result;
using Outcome = harness::Check::Outcome;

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

void add_results(const BenchOptions& own, Report& report) {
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
}

/// The place of a commit that is given by the start of its hash, or by any name that git knows.
std::size_t place_of(const std::string& commit, const bench::Track& track) {
  if (commit.empty()) return 0;
  const std::string resolved = bench::origin_here(commit).commit;
  auto found = std::ranges::find(track.commits, resolved);
  if (found == track.commits.end())
    found = std::ranges::find_if(track.commits,
                                 [&](const auto& each) { return each.starts_with(commit); });
  if (found != track.commits.end()) return found - track.commits.begin();
  throw InputError(fmt::format("--since: the history on {} has no result of {}", track.hardware,
                               quoted_excerpt(commit)));
}

/// Holds the level on which a series ends to the one that it had at the commit `since`.
harness::Check check_of(const bench::Series& series, const bench::Track& track, std::size_t since,
                        const bench::Budgets& budgets, double minimum_effect) {
  const auto check = [&](Outcome outcome, const std::string& message) {
    return harness::Check{track.hardware, series.name, outcome, message};
  };
  if (series.points.back().commit + 1 < track.commits.size())
    return check(Outcome::kLeftOut, "series that the newest commit does not have");
  if (series.points.size() < (series.is_time ? bench::kFewestPoints : 2) ||
      since + 1 == track.commits.size())
    return check(Outcome::kLeftOut, "series with too few commits");
  const double share = series.is_time ? minimum_effect : bench::Budgets::kUsualShare;
  const auto first =
      std::ranges::upper_bound(series.changes, since, {}, &bench::Series::Change::commit);
  const bool has_changed = first != series.changes.end();
  const auto is_allowed = [&](double after) {
    return budgets.allows(series.name, first->before, after, share);
  };
  if (has_changed && !is_allowed(series.changes.back().after)) {
    const auto last_good =
        std::find_if(series.changes.rbegin(), std::make_reverse_iterator(first),
                     [&](const auto& change) { return is_allowed(change.after); });
    return check(
        Outcome::kFailed,
        fmt::format("{} has been worse since {}: {}", series.name,
                    bench::short_commit(track.commits[last_good.base()->commit]),
                    change_text({series.name, first->before, series.changes.back().after})));
  }
  const double before = series.points[series.points.size() - 2].value;
  if (series.ends_slower && !budgets.allows(series.name, before, series.points.back().value, share))
    return check(Outcome::kUnchecked,
                 series.name + " is slower in the newest commit, which no later one confirms yet");
  return check(Outcome::kPassed, "");
}

}  // namespace

ExitStatus bench_history(const Options& options) {
  Report report("bench history", options);
  const BenchOptions& own = options.bench;
  const double minimum_effect = minimum_effect_of(own);
  const bench::Budgets budgets = budgets_of(own);
  if (!own.gate && (!(own.since + own.accept + options.junit).empty() || !own.budgets.empty()))
    throw InputError("--since, --budget, --accept and --junit need --gate");
  add_results(own, report);

  Document document;
  report.json()["folder"] = own.history;
  for (const bench::Track& track : bench::read_history(own.history, minimum_effect)) {
    describe(track, document);
    report.json()["tracks"].push_back(json_of(track));
    if (!own.gate || !track.is_current) continue;
    const std::size_t since = place_of(own.since, track);
    for (const bench::Series& series : track.series)
      report.checklist().add(check_of(series, track, since, budgets, minimum_effect));
  }
  report.set_page(harness::Page::kHistory, {});
  if (own.gate) {
    return publish(document, "the newest commit has no regression", report);
  }
  report.say("{}", document.text());
  report.set_markdown(document.markdown());
  return report.finish();
}

}  // namespace driftlock::cli
