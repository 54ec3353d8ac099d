#include "src/harness/qa/score_report.hpp"

#include "src/harness/qa/plots_json.hpp"

#include <cmath>

namespace driftlock::harness {
namespace {

/// Null if there is nothing to take a share of.
Json share(std::size_t part, std::size_t whole) {
  return whole > 0 ? Json(static_cast<double>(part) / static_cast<double>(whole)) : Json();
}

std::string fraction_text(std::size_t part, std::size_t whole) {
  const std::string counts = fmt::format("{} of {}", grouped(part), grouped(whole));
  return whole > 0 ? fmt::format("{} ({:.2f} %)", counts, 100 * share(part, whole).get<double>())
                   : counts;
}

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

/// Prints a rate, and adds it to `json` as KEY, with its interval as KEY_low and KEY_high.
void report_rate(const char* label, const std::string& key, std::size_t part, std::size_t whole,
                 Json& json, report::Report& report) {
  json[key] = share(part, whole);
  json[key + "_low"] = json[key + "_high"] = nullptr;
  std::string text = fraction_text(part, whole);
  if (whole > 0) {
    const Estimate rate = binomial_estimate(part, whole);
    json[key + "_low"] = rate.low;
    json[key + "_high"] = rate.high;
    text += fmt::format(", interval {:.2f} to {:.2f} %", 100 * rate.low, 100 * rate.high);
  }
  report.say("  {:<26}{}", label, text);
}

void report_tracks(const TrackQuality& q, bool by_sector, report::Report& report) {
  if (!report.json().contains("particles")) report_particles(q, report);
  report.say("{}", by_sector ? "sector tracks" : "tracks");
  report.say("  with 20 or more clusters  {} of {}", grouped(q.counted), grouped(q.tracks));
  Json& json = report.json()[by_sector ? "sector_tracks" : "tracks"];
  json = {{"tracks", q.tracks},
          {"counted", q.counted},
          {"found", q.found},
          {"fakes", q.fakes},
          {"clones", q.clones}};
  report_rate("efficiency", "efficiency", q.found, q.findable, json, report);
  report_rate("fakes", "fake_rate", q.fakes, q.counted, json, report);
  report_rate("clones", "clone_rate", q.clones, q.good_of_findable, json, report);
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

void report_pulls(const Pulls& pulls, report::Report& report) {
  report.say("  {:<26}{:>6}{:>7}{:>7}{:>9}", fmt::format("pulls of {}", grouped(pulls.tracks)),
             "mean", "width", "rms", "outside");
  Json& json = report.json()["tracks"]["pulls"];
  json["tracks"] = pulls.tracks;
  for (std::size_t i = 0; i < pulls.parameters.size(); ++i) {
    const Pull& pull = pulls.parameters[i];
    report.say("    {:<24}{}", kPullNames[i],
               std::isnan(pull.rms) ? "none, as a track's value or variance is unsound"
                                    : fmt::format("{:+6.2f} {:6.2f} {:6.2f} {:6.1f} %", pull.mean,
                                                  pull.width, pull.rms, 100 * pull.outside));
    json[kPullNames[i]] = {
        {"mean", pull.mean}, {"width", pull.width}, {"rms", pull.rms}, {"outside", pull.outside}};
  }
}

/// The figures exist without values, so that a requirement on one misses.
void report_no_pulls(report::Report& report) {
  Json& json = report.json()["tracks"]["pulls"];
  json["tracks"] = 0;
  for (const auto& name : kPullNames) {
    for (const char* figure : {"mean", "width", "rms", "outside"}) json[name][figure] = nullptr;
  }
}

}  // namespace

void report_figures(const Scores& scores, bool has_fits, report::Report& report) {
  report_clusters(scores.clusters, report);
  report_overlaps(scores.overlaps, report);
  if (scores.sector_tracks) report_tracks(*scores.sector_tracks, /*by_sector=*/true, report);
  if (scores.tracks) report_tracks(*scores.tracks, /*by_sector=*/false, report);
  if (scores.pulls) {
    report_pulls(*scores.pulls, report);
  } else if (has_fits) {
    report_no_pulls(report);
  }
}

Json plots_json_of(const Scores& scores) {
  Json plots = Json::object();
  plots["clusters"] = json_of(scores.cluster_plots);
  if (scores.sector_tracks) plots["sector_tracks"] = json_of(scores.sector_track_plots);
  if (scores.tracks) plots["tracks"] = json_of(scores.track_plots);
  return plots;
}

}  // namespace driftlock::harness
