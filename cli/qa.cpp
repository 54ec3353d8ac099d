#include <driftlock/cli/qa_figures.hpp>
#include <driftlock/cli/qa_plots.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/core/errors.hpp>
#include <driftlock/core/knowledge.hpp>
#include <driftlock/harness/pulls.hpp>
#include <driftlock/harness/qa/histogram.hpp>
#include <driftlock/io/frame_file.hpp>

namespace driftlock::cli {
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

Product<Truth> truth_for(const Frame& frame, const Options& options) {
  if (!options.truth.empty() && !io::is_hdf5(options.truth)) {
    if (options.truth_hits.empty()) throw InputError("--truth as CSV needs --truth-hits too");
    return io::read_truth_csv(options.truth, options.truth_hits);
  }
  if (!options.truth_hits.empty()) throw InputError("--truth-hits needs --truth as CSV");
  const auto truth =
      options.truth.empty()
          ? frame.truth
          : io::read_frame(options.truth, {.digits = false, .reconstruction = false}).truth;
  if (truth) return *truth;
  throw InputError(fmt::format("{} holds no truth; give it with --truth",
                               options.truth.empty() ? options.input : options.truth));
}

/// The conditions under which the particles flew. Only a timeframe file given as truth can tell of
/// another field than the reconstruction's.
RunSettings true_run(const Frame& frame, const Options& options) {
  in_context(options.input, [&] { require_conditions(frame.conditions, "scoring the fit"); });
  RunSettings run = frame.conditions.settings.run;
  if (!options.truth.empty() && io::is_hdf5(options.truth))
    run.bz = io::read_frame(options.truth, io::FrameParts::none()).conditions.settings.run.bz;
  return run;
}

void report_clusters(const harness::ClusterQuality& q, Report& report) {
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

void report_overlaps(const harness::OverlapQuality& q, Report& report) {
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

void report_particles(const harness::TrackQuality& q, Report& report) {
  report.say("particles");
  report.say("  {} generated, {} above 0.2 GeV/c, {} findable", grouped(q.generated),
             grouped(q.above_pt_cut), grouped(q.findable));
  report.json()["particles"] = {
      {"generated", q.generated}, {"above_pt_cut", q.above_pt_cut}, {"findable", q.findable}};
}

/// Prints a rate, and adds it to `json` as KEY, with its interval as KEY_low and KEY_high.
void report_rate(const char* label, const std::string& key, std::size_t part, std::size_t whole,
                 Json& json, Report& report) {
  json[key] = share(part, whole);
  json[key + "_low"] = json[key + "_high"] = nullptr;
  std::string text = fraction_text(part, whole);
  if (whole > 0) {
    const harness::Estimate rate = harness::binomial_estimate(part, whole);
    json[key + "_low"] = rate.low;
    json[key + "_high"] = rate.high;
    text += fmt::format(", interval {:.2f} to {:.2f} %", 100 * rate.low, 100 * rate.high);
  }
  report.say("  {:<26}{}", label, text);
}

void report_tracks(const harness::TrackQuality& q, bool by_sector, Report& report) {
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

void report_pulls(const harness::Pulls& pulls, Report& report) {
  report.say("  {:<26}{:>6}{:>7}{:>7}{:>9}", fmt::format("pulls of {}", grouped(pulls.tracks)),
             "mean", "width", "rms", "outside");
  Json& json = report.json()["tracks"]["pulls"];
  json["tracks"] = pulls.tracks;
  for (std::size_t i = 0; i < pulls.parameters.size(); ++i) {
    const harness::Pull& pull = pulls.parameters[i];
    report.say("    {:<24}{}", harness::kPullNames[i],
               std::isnan(pull.rms) ? "none, as a track's value or variance is unsound"
                                    : fmt::format("{:+6.2f} {:6.2f} {:6.2f} {:6.1f} %", pull.mean,
                                                  pull.width, pull.rms, 100 * pull.outside));
    json[harness::kPullNames[i]] = {
        {"mean", pull.mean}, {"width", pull.width}, {"rms", pull.rms}, {"outside", pull.outside}};
  }
}

/// The figures exist without values, so that a requirement on one misses.
void report_no_pulls(Report& report) {
  Json& json = report.json()["tracks"]["pulls"];
  json["tracks"] = 0;
  for (const auto& name : harness::kPullNames) {
    for (const char* figure : {"mean", "width", "rms", "outside"}) json[name][figure] = nullptr;
  }
}

void score(const Options& options, bool with_plots, Report& report) {
  report.json()["input"] = options.input;
  Json plots = Json::object();
  const bool tracks_are_csv = !io::is_hdf5(options.input);
  if (tracks_are_csv == options.clusters.empty()) {
    throw InputError(options.input + (tracks_are_csv ? ": tracks as CSV need --clusters"
                                                     : ": --clusters is only for tracks as CSV"));
  }
  const std::string& source = tracks_are_csv ? options.clusters : options.input;
  const Frame frame = io::open_frame(source, {.digits = false});
  if (!frame.clusters) throw InputError(source + " holds no clusters; run reco first");
  const Clusters& clusters = frame.clusters->host();
  const Product<Truth> truth = truth_for(frame, options);

  std::optional<io::TrackSummary> tracks;
  if (tracks_are_csv) {
    tracks = io::read_tracks_csv(options.input, clusters.size());
  } else if (frame.sector_tracks) {
    tracks = harness::summary_of(frame.sector_tracks->host());
  }
  const harness::ClusterTruth matches = harness::match_clusters_to_truth(clusters, truth.host());
  report_clusters(harness::score_clusters(clusters, truth.host(), matches), report);
  const harness::RowCrossings crossings(truth.host());
  report_overlaps(harness::score_overlaps(clusters, truth.host(), crossings), report);
  if (with_plots) {
    harness::Plots all = harness::plot_clusters(clusters, truth.host(), matches);
    all.add(harness::plot_clusters_by_occupancy(clusters, truth.host(), matches, crossings));
    plots["clusters"] = json_of(all);
  }
  const auto plot_tracks = [&](const io::TrackSummary& summary,
                               const harness::TrackQuality& quality) {
    harness::Plots all = harness::plot_tracks(summary, quality, truth.host());
    all.curves.push_back(harness::plot_efficiency_by_occupancy(quality, truth.host(), crossings));
    return all;
  };
  if (tracks) {
    const harness::TrackQuality quality = harness::score_tracks(*tracks, truth.host(), matches);
    report_tracks(quality, quality.clones_within_sector.has_value(), report);
    if (with_plots) {
      plots[quality.clones_within_sector ? "sector_tracks" : "tracks"] =
          json_of(plot_tracks(*tracks, quality));
    }
  }
  if (frame.tracks && !tracks_are_csv) {
    const MergedTracks& merged = frame.tracks->host();
    const io::TrackSummary summary = harness::summary_of(merged);
    const harness::TrackQuality quality = harness::score_tracks(summary, truth.host(), matches);
    report_tracks(quality, false, report);
    const RunSettings run = true_run(frame, options);
    if (const auto pulls = harness::score_pulls(merged, quality, truth.host(), run)) {
      report_pulls(*pulls, report);
    } else {
      report_no_pulls(report);
    }
    if (with_plots) {
      harness::Plots all = plot_tracks(summary, quality);
      all.add(harness::plot_fits(merged, quality, truth.host(), matches, run));
      plots["tracks"] = json_of(all);
    }
  }
  if (with_plots) report.json()["plots"] = std::move(plots);
}

/// A timeframe file is scored against its own truth or, without one, against the given.
Json overlay_of(const Options& options, bool with_plots) {
  if (!io::is_hdf5(options.overlay)) return read_qa_report(options.overlay);
  Options second{.input = options.overlay, .quiet = true};
  if (!io::open_frame(second.input, {.digits = false, .reconstruction = false}).truth) {
    second.truth = options.truth;
    second.truth_hits = options.truth_hits;
  }
  Report report("qa", second);
  score(second, with_plots, report);
  return report.json();
}

}  // namespace

ExitStatus qa(const Options& options) {
  const std::vector<Requirement> requirements = parse_requirements(options.requirements);
  Report report("qa", options);
  const bool with_plots = !options.json.empty() || !options.html.empty();
  Json overlay = options.overlay.empty() ? Json() : overlay_of(options, with_plots);
  score(options, with_plots, report);
  if (!overlay.is_null()) {
    report_beside(overlay, report);
    overlay.erase("overlay");
    overlay.erase("requirements");
    report.json()["overlay"] = std::move(overlay);
  }
  report.set_page(harness::Page::kQa, Json::object());
  return check_requirements(requirements, report);
}

}  // namespace driftlock::cli
