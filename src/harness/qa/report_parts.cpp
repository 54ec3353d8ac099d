#include "src/harness/qa/report_parts.hpp"

#include <cmath>

namespace driftlock::harness {
namespace {

/// An rms of more than this many widths of the core earns a remark.
constexpr double kHeavyTails = 2;

Json figure_of(double value) { return std::isfinite(value) ? Json(value) : Json(); }

void remark(const std::string& text, report::Report& report) {
  report.say("  {}", text);
  report.json()["remarks"].push_back(text);
}

void remark_on_tails(const Pulls& pulls, report::Report& report) {
  std::string names;
  for (std::size_t i = 0; i < kPullNames.size(); ++i) {
    if (pulls.parameters[i].rms > kHeavyTails * pulls.parameters[i].width)
      names += (names.empty() ? "" : ", ") + std::string(kPullNames[i]);
  }
  if (names.empty()) return;
  remark(
      fmt::format("The rms is over {:g} times the width for the pulls of {}: some tracks lie far "
                  "outside their errors.",
                  kHeavyTails, names),
      report);
}

void report_pulls(const Pulls& pulls, report::Report& report) {
  report.say("  {:<26}{:>6}{:>7}{:>9}{:>9}{:>10}",
             fmt::format("pulls of {}", grouped(pulls.tracks)), "mean", "width", "rms", "outside",
             fmt::format("beyond {:g}", kPullTail));
  Json& json = report.json()["tracks"]["pulls"];
  json["tracks"] = pulls.tracks;
  json["left_out"] = pulls.left_out;
  for (std::size_t i = 0; i < pulls.parameters.size(); ++i) {
    const Pull& pull = pulls.parameters[i];
    report.say("    {:<24}{}", kPullNames[i],
               std::isnan(pull.rms)
                   ? "none, as a track's value or variance is unsound"
                   : fmt::format("{:+6.2f} {:6.2f} {:8.2f} {:6.1f} % {:>9}", pull.mean, pull.width,
                                 pull.rms, 100 * pull.outside, grouped(pulls.tails[i])));
    json[kPullNames[i]] = {{"mean", pull.mean},
                           {"width", pull.width},
                           {"rms", pull.rms},
                           {"outside", pull.outside},
                           {"beyond_5", pulls.tails[i]}};
  }
  remark_on_tails(pulls, report);
  if (pulls.left_out > 0) {
    remark(
        fmt::format("Tracks that have no pulls, as their particle does not reach their plane: {}.",
                    grouped(pulls.left_out)),
        report);
  }
}

void report_no_pulls(report::Report& report) {
  Json& json = report.json()["tracks"]["pulls"];
  json["tracks"] = 0;
  json["left_out"] = nullptr;
  for (const auto& name : kPullNames) {
    for (const char* figure : {"mean", "width", "rms", "outside", "beyond_5"})
      json[name][figure] = nullptr;
  }
}

void report_chi2(const Chi2Quality& q, report::Report& report) {
  if (std::isfinite(q.spread)) {
    report.say("  chi2/ndf                  mean {:.3f}, spread {:.3f}, where the ndf imply {:.3f}",
               q.mean, q.spread, q.expected_spread);
  }
  report.json()["tracks"]["chi2"] = {{"tracks", q.tracks},
                                     {"mean", figure_of(q.mean)},
                                     {"spread", figure_of(q.spread)},
                                     {"core_spread", figure_of(q.core_spread)},
                                     {"expected_spread", figure_of(q.expected_spread)},
                                     {"spread_ratio", figure_of(q.spread / q.expected_spread)}};
}

void report_dedx(const DedxQuality& q, report::Report& report) {
  if (std::isfinite(q.resolution)) {
    report.say("dE/dx of {} pions of 0.4 to 0.6 GeV/c", grouped(q.tracks));
    report.say("  mean                      {:.1f} ADC counts per cm", q.mean);
    report.say("  resolution                {:.1f} %, and {:.1f} % in the core", 100 * q.resolution,
               100 * q.core_resolution);
  }
  report.json()["dedx"] = {{"tracks", q.tracks},
                           {"mean", figure_of(q.mean)},
                           {"resolution", figure_of(q.resolution)},
                           {"core_resolution", figure_of(q.core_resolution)}};
}

/// A share's printed label, and the keys of its whole, its part and their ratio.
struct ShareNames {
  const char *label, *whole, *part, *rate;
};

void report_share(const ShareNames& names, Tally tally, Json& json, report::Report& report) {
  json[names.whole] = tally.whole;
  json[names.part] = tally.part;
  report_rate(names.label, names.rate, tally, json, report);
}

void report_found(const char* label, Tally tally, Json& json, report::Report& report) {
  report_share({label, "particles", "found", "efficiency"}, tally, json, report);
}

void report_legs(const LegQuality& q, Json& json, report::Report& report) {
  report_share({"joined, of 3+ tracks", "with_three_tracks", "with_one_primary_leg", "joined"},
               q.joined, json, report);
  report_share({"joined as a whole", "with_three_tracks", "with_one_chain", "whole"}, q.whole, json,
               report);
  report_share({"legs wrongly joined", "later_legs", "wrong_joins", "wrong_join_rate"},
               q.wrong_joins, json, report);
}

void report_rejection(const RejectionQuality& q, report::Report& report) {
  report.say("clusters that compression drops");
  Json& json = report.json()["compression"];
  report_share({"of all", "clusters", "dropped", "drop_rate"}, q.all, json, report);
  report_share({"of the removable", "removable", "removable_dropped", "removable_drop_rate"},
               q.removable, json, report);
  report_share({"of the wanted", "wanted", "wanted_dropped", "wanted_drop_rate"}, q.wanted, json,
               report);
}

}  // namespace

Json share(std::size_t part, std::size_t whole) {
  return whole > 0 ? Json(static_cast<double>(part) / static_cast<double>(whole)) : Json();
}

std::string fraction_text(std::size_t part, std::size_t whole) {
  const std::string counts = fmt::format("{} of {}", grouped(part), grouped(whole));
  return whole > 0 ? fmt::format("{} ({:.2f} %)", counts, 100 * share(part, whole).get<double>())
                   : counts;
}

void report_rate(const std::string& label, const std::string& key, Tally tally, Json& json,
                 report::Report& report) {
  json[key] = share(tally.part, tally.whole);
  json[key + "_low"] = nullptr;
  json[key + "_high"] = nullptr;
  std::string text = fraction_text(tally.part, tally.whole);
  if (tally.whole > 0) {
    const Estimate rate = binomial_estimate(tally.part, tally.whole);
    json[key + "_low"] = rate.low;
    json[key + "_high"] = rate.high;
    text += fmt::format(", interval {:.2f} to {:.2f} %", 100 * rate.low, 100 * rate.high);
  }
  report.say("  {:<26}{}", label, text);
}

void report_fits(const Scores& scores, report::Report& report) {
  if (scores.pulls) {
    report_pulls(*scores.pulls, report);
  } else {
    report_no_pulls(report);
  }
  if (scores.chi2) report_chi2(*scores.chi2, report);
  if (scores.dedx) report_dedx(*scores.dedx, report);
}

void report_slow_particles(const Scores& scores, report::Report& report) {
  Json& json = report.json();
  if (const auto& slow = scores.slow_particles) {
    report.say("loopers");
    report_found("found", slow->loopers, json["loopers"], report);
    if (scores.legs) report_legs(*scores.legs, json["loopers"], report);
    report.say("secondaries found");
    report_found("below 20 MeV/c", slow->secondaries_below_20_mev,
                 json["secondaries"]["below_20_mev"], report);
    report_found("of 20 to 50 MeV/c", slow->secondaries_20_to_50_mev,
                 json["secondaries"]["from_20_to_50_mev"], report);
  }
  if (scores.rejection) report_rejection(*scores.rejection, report);
  if (!scores.stream_fault.empty()) {
    report.say("compression");
    remark("The compressed clusters are not scored: " + scores.stream_fault, report);
  }
}

}  // namespace driftlock::harness
