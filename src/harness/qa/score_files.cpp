#include <driftlock/harness/qa/score_files.hpp>
#include "src/io/o2/dump.hpp"

#include <driftlock/base/errors.hpp>
#include <driftlock/core/settings_text.hpp>
#include <driftlock/io/frame_file.hpp>
#include "src/base/text.hpp"
#include "src/core/knowledge.hpp"
#include "src/harness/detector_checks.hpp"
#include "src/harness/loading.hpp"
#include "src/harness/qa/figures.hpp"
#include "src/harness/qa/plots_json.hpp"
#include "src/harness/qa/score_report.hpp"
#include "src/io/csv/csv_tables.hpp"

namespace driftlock::harness {
namespace {

Product<Truth> truth_for(const Frame& frame, const QaRequest& request) {
  if (!request.truth.empty() && !io::is_hdf5(request.truth)) {
    if (request.truth_hits.empty()) throw InputError("--truth as CSV needs --truth-hits too");
    return io::read_truth_csv(request.truth, request.truth_hits, frame.conditions.detector());
  }
  if (!request.truth_hits.empty()) throw InputError("--truth-hits needs --truth as CSV");
  const Frame holder =
      request.truth.empty()
          ? frame
          : io::read_frame(request.truth, {.digits = false, .reconstruction = false});
  require_one_detector(request.clusters.empty() ? request.input : request.clusters,
                       frame.conditions.settings.detector, request.truth,
                       holder.conditions.settings.detector);
  if (holder.truth) return *holder.truth;
  throw InputError(fmt::format("{} holds no truth; give it with --truth",
                               request.truth.empty() ? request.input : request.truth));
}

/// The conditions under which the particles flew. Only a timeframe file given as truth can tell of
/// another field than the reconstruction's.
RunSettings true_run(const Frame& frame, const QaRequest& request) {
  in_context(request.input, [&] { require_conditions(frame.conditions, "scoring the fit"); });
  RunSettings run = frame.conditions.settings.run;
  if (!request.truth.empty() && io::is_hdf5(request.truth))
    run.bz = io::read_frame(request.truth, io::FrameParts::none()).conditions.settings.run.bz;
  return run;
}

Matching matching_of(const QaRequest& request) {
  if (request.match.empty()) return Matching::kPosition;
  for (const Matching each : {Matching::kPosition, Matching::kLabels}) {
    if (request.match == name_of(each)) return each;
  }
  throw InputError(
      fmt::format("--match: {} is neither position nor labels", quoted_excerpt(request.match)));
}

/// A report names any detector but ALICE's, as --set takes it.
void note_detector(const DetectorSettings& detector, Json& report) {
  if (is_alice(detector)) return;
  Settings settings;
  settings.detector = detector;
  report["detector"] = overrides_between({}, settings);
}

DetectorSettings detector_in(const Json& report) {
  Settings settings;
  if (!report.contains("detector")) return settings.detector;
  if (!report["detector"].is_string()) throw InputError("its 'detector' is not a text");
  apply_overrides(settings, report["detector"].get<std::string>());
  return settings.detector;
}

void score_input(const QaRequest& request, report::Report& report) {
  report.json()["input"] = request.input;
  const bool tracks_are_csv = !io::is_hdf5(request.input) && !io::is_dump(request.input);
  if (tracks_are_csv == request.clusters.empty()) {
    throw InputError(request.input + (tracks_are_csv ? ": tracks as CSV need --clusters"
                                                     : ": --clusters is only for tracks as CSV"));
  }
  const std::string& source = tracks_are_csv ? request.clusters : request.input;
  const auto given_detector = [&] {
    return request.detector ? *request.detector : detector_of_file(request.truth);
  };
  Frame frame = io::open_frame(source, {.digits = false, .detector = given_detector});
  if (request.detector) {
    require_one_detector(source, frame.conditions.settings.detector, "the command line",
                         *request.detector);
  }
  if (!frame.clusters) throw InputError(source + " holds no clusters; run reco first");
  const Clusters& clusters = frame.clusters->host();
  frame.truth = truth_for(frame, request);
  note_detector(frame.conditions.settings.detector, report.json());
  decode_when_needed(frame, source);
  if (request.threads) frame.conditions.settings.processing.threads = *request.threads;

  ScoreOptions options{.plots = request.plots, .matching = matching_of(request)};
  if (tracks_are_csv)
    options.other_tracks =
        io::read_tracks_csv(request.input, clusters.size(), frame.conditions.detector());
  const bool has_fits = frame.tracks && !tracks_are_csv;
  if (has_fits) frame.conditions.settings.run = true_run(frame, request);
  if (options.matching == Matching::kLabels)
    in_context(source, [&] { require_labels(clusters, frame.truth->host()); });

  const Scores scores = score(frame, options);
  report_figures(scores, has_fits, report);
  if (request.plots) report.json()["plots"] = plots_json_of(scores);
}

/// Labels forgive more than positions do, so two runs are compared only if they were matched alike.
Json stored_overlay(const QaRequest& request) {
  Json overlay = read_qa_report(request.overlay);
  if (!overlay.contains("matching")) overlay["matching"] = name_of(Matching::kPosition);
  if (const char* const ours = name_of(matching_of(request)); overlay["matching"] != ours) {
    throw InputError(fmt::format(
        "{}: its tracks were not matched by {}, as this run's are; give both runs the same --match",
        request.overlay, ours));
  }
  return overlay;
}

/// A timeframe file is scored against its own truth or, without one, against the given.
Json overlay_of(const QaRequest& request) {
  if (!io::is_hdf5(request.overlay) && !io::is_dump(request.overlay))
    return stored_overlay(request);
  QaRequest second{.input = request.overlay,
                   .plots = request.plots,
                   .match = request.match,
                   .threads = request.threads};
  if (!io::open_frame(second.input, {.digits = false, .reconstruction = false}).truth) {
    second.truth = request.truth;
    second.truth_hits = request.truth_hits;
  }
  report::Report report("qa", {});
  score_input(second, report);
  return report.json();
}

}  // namespace

report::Result score_files(const QaRequest& request, report::Listener listener) {
  const std::vector<Requirement> requirements = parse_requirements(request.requirements);
  report::Report report("qa", std::move(listener));
  Json overlay = request.overlay.empty() ? Json() : overlay_of(request);
  score_input(request, report);
  if (!overlay.is_null()) {
    require_one_detector(request.input, detector_in(report.json()), request.overlay,
                         in_context(request.overlay, [&] { return detector_in(overlay); }));
    report_beside(overlay, report);
    overlay.erase("overlay");
    overlay.erase("requirements");
    report.json()["overlay"] = std::move(overlay);
  }
  return check_requirements(requirements, report);
}

}  // namespace driftlock::harness
