// The call behind bench history.

#include <driftlock/base/errors.hpp>
#include "bench/report/common.hpp"
#include "bench/report/documents.hpp"
#include "bench/report/history_gate.hpp"

namespace driftlock::bench {
namespace {

Json json_of(const Track& track) {
  Json all = Json::array();
  for (const Series& series : track.series) {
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

void add_results(const HistoryRequest& request, report::Report& report) {
  if (request.added.empty() && !(request.commit + request.hardware).empty())
    throw InputError("--commit and --hardware need --add");
  std::vector<Result> added;
  for (const std::string& file : request.added) {
    Origin& origin = added.emplace_back(read_result(file)).origin;
    const Origin here = origin_here(request.commit);
    if (origin.commit.empty() || !request.commit.empty())
      std::tie(origin.commit, origin.ancestors) = std::tie(here.commit, here.ancestors);
    if (origin.hardware.empty()) origin.hardware = here.hardware;
    if (!request.hardware.empty()) origin.hardware = request.hardware;
    if (origin.date.empty()) origin.date = here.date;
    in_context(file, [&] { require_origin(origin); });
  }
  for (const Result& result : added)
    report.say("Added {}", add_to_history(request.folder, result).string());
}

}  // namespace

report::Result show_history(const HistoryRequest& request, report::Listener listener) {
  report::Report report("bench history", std::move(listener));
  const double minimum_effect = minimum_effect_of(request);
  const Budgets budgets = budgets_of(request);
  if (!request.gate && (!(request.since + request.accept).empty() || !request.budgets.empty()))
    throw InputError(kOptionsNeedGate);
  add_results(request, report);

  report::Document document;
  report.json()["folder"] = request.folder;
  const std::vector<Track> tracks = read_history(request.folder, minimum_effect);
  for (const Track& track : tracks) {
    describe(track, document);
    report.json()["tracks"].push_back(json_of(track));
  }
  if (request.gate) {
    gate_history(tracks, request.since, budgets, minimum_effect, report.checklist());
    return publish(document, "the newest commit has no regression", report);
  }
  report.say("{}", document.text());
  report.set_markdown(document.markdown());
  return report.finish();
}

}  // namespace driftlock::bench
