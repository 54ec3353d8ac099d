#include "bench/report/history_gate.hpp"

#include <driftlock/base/errors.hpp>
#include "bench/report/documents.hpp"
#include "bench/tracker/sides.hpp"
#include "src/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

namespace driftlock::bench {
namespace {

using Outcome = report::Check::Outcome;
using Verdict = std::pair<Outcome, std::string>;

/// The rank of a commit that is given by the start of its hash, or by any name that git knows.
std::size_t rank_of(const std::string& commit, const std::vector<Track>& tracks) {
  if (commit.empty()) return 0;
  const std::string resolved = origin_here(commit).commit;
  for (const bool is_exact : {true, false}) {
    for (const Track& track : tracks) {
      for (std::size_t i = 0; i < track.commits.size(); ++i) {
        if (is_exact ? track.commits[i] == resolved : track.commits[i].starts_with(commit))
          return track.ranks[i];
      }
    }
  }
  throw InputError("--since: the history has no result of " + quoted_excerpt(commit));
}

std::string backend_of(const Series& series) {
  return series.name.substr(0, series.name.find('/'));
}

/// The factor by which noise alone may make one commit slower than another: three robust standard
/// deviations of the steps between neighbours.
double noise_factor_of(const Series& series) {
  std::vector<double> steps;
  for (std::size_t i = 1; i < series.points.size(); ++i)
    steps.push_back(std::log(series.points[i].value / series.points[i - 1].value));
  if (steps.size() < 3) return 1;
  const double usual = median(steps);
  for (double& step : steps) step = std::fabs(step - usual);
  return std::exp(3 * 1.4826 * median(steps));
}

struct Gate {
  struct Sample {
    std::string commit;
    Series::Point point;
  };

  const std::vector<Track>& tracks;
  std::size_t since;
  const Budgets& budgets;
  double minimum_effect;
  /// Those of which the newest commit has exact figures, in the track that is being judged.
  std::set<std::string> counted_backends;

  /// From the baseline to the newest. A count is the same on any hardware, so it is followed
  /// through all. Commits that had hazards are no measure.
  [[nodiscard]] std::vector<Sample> course_of(const Series& series, const Track& own) const {
    const bool is_portable = !series.is_time && !series.name.ends_with("/peak_heap_bytes");
    std::map<std::size_t, Sample> by_rank;
    for (const Track& track : tracks) {
      if (&track != &own && (!is_portable || track.workload != own.workload)) continue;
      const auto same = &track == &own ? &series : figure_named(series.name, track);
      if (same == nullptr) continue;
      const auto hazardous = track.hazardous.find(backend_of(series));
      for (const Series::Point& point : same->points) {
        const bool is_newest = track.ranks[point.commit] == own.ranks.back();
        if (is_newest
                ? &track == &own
                : hazardous == track.hazardous.end() || !hazardous->second.contains(point.commit))
          by_rank[track.ranks[point.commit]] = {track.commits[point.commit], point};
      }
    }
    auto first = by_rank.upper_bound(since);
    if (first != by_rank.begin()) --first;
    std::vector<Sample> course;
    for (; first != by_rank.end(); ++first) course.push_back(first->second);
    return course;
  }

  /// A track's exact figures follow its times, and ascend by name.
  static const Series* figure_named(const std::string& name, const Track& track) {
    const auto found = std::ranges::partition_point(
        track.series, [&](const Series& each) { return each.is_time || each.name < name; });
    return found != track.series.end() && found->name == name ? &*found : nullptr;
  }

  /// For a series that the newest commit could not measure, or lacks.
  [[nodiscard]] std::optional<Verdict> loss_of(const Series& series, const Track& track) const {
    const std::size_t last = series.points.back().commit, newest = track.commits.size() - 1;
    const std::string backend = backend_of(series);
    auto fault = track.not_run.find(series.name);
    if (fault == track.not_run.end() && last < newest) fault = track.not_run.find(backend);
    if (fault == track.not_run.end() && last == newest) return std::nullopt;
    const bool is_renamed = !series.is_time && counted_backends.contains(backend);
    if (budgets.accepts(series.name) || track.ranks[last] < since || is_renamed)
      return Verdict{Outcome::kLeftOut, "series that the newest commit does not have"};
    if (fault == track.not_run.end())
      return Verdict{Outcome::kUnchecked,
                     (series.is_time ? series.name : backend) + ": the newest commit lacks it"};
    return Verdict{is_absence(fault->second) ? Outcome::kUnchecked : Outcome::kFailed,
                   fmt::format("{} fails in the newest commit: {}", fault->first, fault->second)};
  }

  static Verdict regression(const Series& series, const std::string& commit, double before,
                            double after) {
    return {Outcome::kFailed,
            fmt::format("{} has been worse since {}: {}", series.name, short_commit(commit),
                        series.is_time ? time_text(before) + " to " + time_text(after)
                                       : change_text({series.name, before, after}))};
  }

  /// Levels between change points see through noise that single commits drown in.
  [[nodiscard]] std::optional<Verdict> lasting_step_in(const Series& series,
                                                       const Track& track) const {
    const auto first = std::ranges::find_if(series.changes, [&](const Series::Change& change) {
      return track.ranks[change.commit] > since;
    });
    auto bad = series.changes.end();
    while (bad != first &&
           !budgets.allows_time(series.name, first->before, bad[-1].after, minimum_effect))
      --bad;
    if (bad == series.changes.end()) return std::nullopt;
    return regression(series, track.commits[bad->commit], first->before,
                      series.changes.back().after);
  }

  [[nodiscard]] Verdict verdict_on(const Series& series, const Track& track) const {
    if (const auto loss = loss_of(series, track)) return *loss;
    const std::vector<Sample> course = course_of(series, track);
    if (course.size() < 2) return {Outcome::kLeftOut, "series with no earlier commit"};
    if (const auto step = series.is_time ? lasting_step_in(series, track) : std::nullopt)
      return *step;

    const Series::Point &base = course.front().point, &newest = course.back().point;
    const double noise = series.is_time ? noise_factor_of(series) : 1;
    const auto is_allowed = [&](const Sample& sample) {
      return series.is_time ? budgets.allows_time(series.name, base.high * noise, sample.point.low,
                                                  minimum_effect)
                            : budgets.allows(series.name, base.value, sample.point.value);
    };
    const auto bad = std::ranges::find_if(course | std::views::reverse, is_allowed).base();
    const auto worse_commits = course.end() - bad;
    if (worse_commits > (series.is_time ? 1 : 0))
      return regression(series, bad->commit, base.value, newest.value);
    const double before = course[course.size() - 2].point.value;
    if (worse_commits > 0 ||
        (series.ends_slower &&
         !budgets.allows_time(series.name, before, newest.value, minimum_effect))) {
      return {Outcome::kUnchecked,
              series.name + " is slower in the newest commit, which no later one confirms yet"};
    }
    return {Outcome::kPassed, ""};
  }
};

}  // namespace

void gate_history(const std::vector<Track>& tracks, const std::string& since,
                  const Budgets& budgets, double minimum_effect, report::Checklist& checklist) {
  const std::size_t baseline = rank_of(since, tracks);
  for (const Track& track : tracks) {
    if (!track.is_current) continue;
    Gate gate{tracks, baseline, budgets, minimum_effect, {}};
    for (const Series& series : track.series) {
      if (!series.is_time && series.points.back().commit + 1 == track.commits.size())
        gate.counted_backends.insert(backend_of(series));
    }
    for (const Series& series : track.series) {
      const auto [outcome, message] = gate.verdict_on(series, track);
      checklist.add({track.hardware, series.name, outcome, message});
    }
  }
}

}  // namespace driftlock::bench
