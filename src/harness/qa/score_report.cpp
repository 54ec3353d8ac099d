#include "src/harness/qa/score_report.hpp"

#include "src/harness/qa/plots_json.hpp"
#include "src/harness/qa/report_parts.hpp"

namespace driftlock::harness {
namespace {

void report_clusters(const ClusterQuality& q, report::Report& report) {
  report.say("clusters");
  report.say("  matching a particle       {}", fraction_text(q.clusters_with_particle, q.clusters));
  report.say("  crossings with a cluster  {}",
             fraction_text(q.crossings_with_cluster, q.crossings));
  report.say("  peak charge               mean {:.1f}, median {:g}", q.qmax_mean, q.qmax_median);
  report.say("  total charge              mean {:.1f}", q.qtot_mean);
  report.json()["clusters"] = {
      {"clusters", q.clusters},   {"clusters_with_particle", q.clusters_with_particle},
      {"crossings", q.crossings}, {"crossings_with_cluster", q.crossings_with_cluster},
      {"qmax_mean", q.qmax_mean}, {"qmax_median", q.qmax_median},
      {"qtot_mean", q.qtot_mean}};
  if (q.clusters > 0) return;
  for (const char* figure : {"qmax_mean", "qmax_median", "qtot_mean"})
    report.json()["clusters"][figure] = nullptr;
}

void report_overlaps(const OverlapQuality& q, report::Report& report) {
  report.say("  overlapping, with one     {}",
             fraction_text(q.crossings_with_cluster, q.crossings));
  if (q.pad)
    report.say("  their residuals           half-width {:.3f} pads, {:.3f} time bins",
               q.pad->half_width, q.time->half_width);
  report.json()["clusters"]["overlapping"] = {
      {"crossings", q.crossings},
      {"crossings_with_cluster", q.crossings_with_cluster},
      {"pad_half_width", q.pad ? Json(q.pad->half_width) : Json()},
      {"time_half_width", q.time ? Json(q.time->half_width) : Json()}};
}

void report_particles(const TrackQuality& q, report::Report& report) {
  report.say("particles");
  report.say("  {} generated, {} above 0.2 GeV/c, {} findable", grouped(q.generated),
             grouped(q.above_pt_cut), grouped(q.findable));
  report.json()["particles"] = {
      {"generated", q.generated}, {"above_pt_cut", q.above_pt_cut}, {"findable", q.findable}};
}

void report_rates(const TrackQuality& q, const std::string& indent, Json& json,
                  report::Report& report) {
  json["found"] = q.found;
  json["fakes"] = q.fakes;
  json["clones"] = q.clones;
  report_rate(indent + "efficiency", "efficiency", {q.found, q.findable}, json, report);
  report_rate(indent + "fakes", "fake_rate", {q.fakes, q.counted}, json, report);
  report_rate(indent + "clones", "clone_rate", {q.clones, q.good_of_findable}, json, report);
}

void report_by_labels(const std::optional<TrackQuality>& q, const char* group,
                      report::Report& report) {
  if (!q) return;
  report.say("  matched by labels instead");
  report_rates(*q, "  ", report.json()[group]["by_labels"], report);
}

void report_tracks(const TrackQuality& q, bool by_sector, Matching matching,
                   report::Report& report) {
  if (!report.json().contains("particles")) report_particles(q, report);
  report.say("{}, matched by {}", by_sector ? "sector tracks" : "tracks", name_of(matching));
  report.say("  with {} or more clusters  {} of {}", q.cuts.counted_clusters, grouped(q.counted),
             grouped(q.tracks));
  Json& json = report.json()[by_sector ? "sector_tracks" : "tracks"];
  json = {{"tracks", q.tracks}, {"counted", q.counted}};
  report_rates(q, "", json, report);
  if (by_sector) {
    report.say("  clones within a sector    {}",
               fraction_text(*q.clones_within_sector, q.good_of_findable));
    json["clones_within_sector"] = *q.clones_within_sector;
    json["clone_rate_within_sector"] = share(*q.clones_within_sector, q.good_of_findable);
  }
  json["q_over_pt_median"] = json["q_over_pt_half_width"] = nullptr;
  if (!q.q_over_pt && !q.measured.empty())
    report.say("  relative q/pT residual    none, as a track's q/pT is not finite");
  if (q.q_over_pt) {
    report.say("  relative q/pT residual    median {:.2f} %, half-width {:.2f} %",
               100 * q.q_over_pt->median, 100 * q.q_over_pt->half_width);
    json["q_over_pt_median"] = q.q_over_pt->median;
    json["q_over_pt_half_width"] = q.q_over_pt->half_width;
  }
}

}  // namespace

const char* name_of(Matching matching) {
  return matching == Matching::kLabels ? "labels" : "position";
}

void report_figures(const Scores& scores, bool has_fits, report::Report& report) {
  report.json()["matching"] = name_of(scores.matching);
  report_clusters(scores.clusters, report);
  report_overlaps(scores.overlaps, report);
  if (scores.sector_tracks)
    report_tracks(*scores.sector_tracks, /*by_sector=*/true, scores.matching, report);
  report_by_labels(scores.sector_tracks_by_labels, "sector_tracks", report);
  if (scores.tracks) report_tracks(*scores.tracks, /*by_sector=*/false, scores.matching, report);
  report_by_labels(scores.tracks_by_labels, "tracks", report);
  if (has_fits) report_fits(scores, report);
  report_slow_particles(scores, report);
}

Json plots_json_of(const Scores& scores) {
  Json plots = Json::object();
  plots["clusters"] = json_of(scores.cluster_plots);
  if (scores.sector_tracks) plots["sector_tracks"] = json_of(scores.sector_track_plots);
  if (scores.tracks) plots["tracks"] = json_of(scores.track_plots);
  return plots;
}

}  // namespace driftlock::harness
