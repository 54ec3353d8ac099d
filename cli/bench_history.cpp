// The command bench history.

#include <driftlock/cli/bench.hpp>
#include <driftlock/cli/bench_documents.hpp>
#include <driftlock/cli/history_gate.hpp>
#include <driftlock/core/errors.hpp>

namespace driftlock::cli {
namespace {

using bench::Result;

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
  const std::vector<bench::Track> tracks = bench::read_history(own.history, minimum_effect);
  for (const bench::Track& track : tracks) {
    describe(track, document);
    report.json()["tracks"].push_back(json_of(track));
  }
  report.set_page(harness::Page::kHistory, {});
  if (own.gate) {
    gate_history(tracks, own.since, budgets, minimum_effect, report.checklist());
    return publish(document, "the newest commit has no regression", report);
  }
  report.say("{}", document.text());
  report.set_markdown(document.markdown());
  return report.finish();
}

}  // namespace driftlock::cli
