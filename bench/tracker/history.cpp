#include "bench/tracker/history.hpp"

#include <driftlock/base/errors.hpp>
#include <driftlock/base/files/output_file.hpp>
#include "bench/tracker/change_points.hpp"
#include "bench/tracker/statistics.hpp"
#include "src/base/text.hpp"

#include <fmt/core.h>
#include <xxhash.h>
#include <nlohmann/json.hpp>

#include <set>

namespace driftlock::bench {
namespace {

namespace fs = std::filesystem;

/// Only letters, digits and single hyphens, so that it is safe as a file's name.
std::string slug_of(const std::string& text, std::size_t most) {
  std::string slug;
  for (const char c : to_lower(text)) {
    const bool is_plain = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
    if (is_plain || (!slug.empty() && slug.back() != '-')) slug += is_plain ? c : '-';
  }
  slug = slug.substr(0, most);
  if (slug.ends_with('-')) slug.pop_back();
  return slug.empty() ? "other" : slug;
}

/// By the commits' ancestry if all know theirs, and otherwise by the date of measurement. Returns
/// whether it was the former.
bool sort_by_commit(std::vector<Result>& results) {
  const bool by_ancestry = std::ranges::all_of(
      results, [](const Result& result) { return result.origin.ancestors > 0; });
  std::ranges::stable_sort(results, {}, [&](const Result& result) {
    return std::pair(by_ancestry ? result.origin.ancestors : 0, result.origin.date);
  });
  return by_ancestry;
}

/// Values by the place of their commit.
using Pooled = std::map<std::size_t, std::vector<double>>;

Series series_of(const std::string& name, const std::string& device, bool is_time,
                 const Pooled& pooled) {
  Series series{name, device, is_time};
  for (const auto& [commit, values] : pooled) {
    series.points.push_back({commit, is_time ? median(values) : values.back(),
                             std::ranges::min(values), std::ranges::max(values)});
  }
  return series;
}

void find_changes(Series& series, double minimum_effect, double chance) {
  std::vector<double> values(series.points.size());
  std::ranges::transform(series.points, values.begin(), &Series::Point::value);
  std::vector<std::size_t> steps;
  if (series.is_time) steps = find_steps(values, minimum_effect, chance);
  for (std::size_t i = 1; !series.is_time && i < values.size(); ++i) {
    if (values[i] != values[i - 1]) steps.push_back(i);
  }
  steps.insert(steps.begin(), 0);
  steps.push_back(values.size());
  const auto level = [&](std::size_t part) {
    return median({values.data() + steps[part], values.data() + steps[part + 1]});
  };
  for (std::size_t part = 1; part + 1 < steps.size(); ++part)
    series.changes.push_back({series.points[steps[part]].commit, level(part - 1), level(part)});
}

/// Whether its last point lies above all since its last change, by `minimum_effect`.
bool ends_slower(const Series& series, double minimum_effect) {
  const std::size_t since = series.changes.empty() ? 0 : series.changes.back().commit;
  double slowest = 0;
  for (std::size_t i = 0; i + 1 < series.points.size(); ++i) {
    if (series.points[i].commit >= since) slowest = std::max(slowest, series.points[i].value);
  }
  return slowest > 0 && series.points.back().value >= slowest * (1 + minimum_effect);
}

void note_open_questions(Track& track, double minimum_effect) {
  std::size_t too_short = 0;
  for (Series& series : track.series) {
    if (!series.is_time) continue;
    too_short += series.points.size() < kFewestPoints ? 1 : 0;
    series.ends_slower = ends_slower(series, minimum_effect);
    if (!series.ends_slower) continue;
    track.notes.push_back(
        fmt::format("{} is slower in {}, which a later commit has yet to confirm.", series.name,
                    short_commit(track.commits[series.points.back().commit])));
  }
  if (too_short == 0) return;
  track.notes.push_back(fmt::format(
      "Times that were not searched for changes, as they have fewer than {} commits: {} series.",
      kFewestPoints, too_short));
}

void note_other_causes(const std::vector<Result>& results, Track& track) {
  for (std::size_t i = 1; i < results.size(); ++i) {
    for (const auto field : {&Origin::compiler, &Origin::workload}) {
      const Origin& before = results[i - 1].origin;
      const Origin& after = results[i].origin;
      if (before.*field == after.*field) continue;
      track.notes.push_back(fmt::format(
          "At {}, the {} went from {} to {}.", short_commit(after.commit),
          field == &Origin::compiler ? "compiler" : "workload", before.*field, after.*field));
    }
  }
}

Track track_of(std::vector<Result> results, double minimum_effect) {
  const bool is_by_ancestry = sort_by_commit(results);
  Track track{results.back().origin.hardware, results.back().origin.workload};
  if (!is_by_ancestry && results.size() > 1)
    track.notes.emplace_back(
        "Not all results know their ancestry, so they stand in order of date.");
  note_other_causes(results, track);
  track.not_run = results.back().not_run;
  std::map<std::pair<std::string, std::string>, Pooled> times;
  std::map<std::string, Pooled> figures;
  std::map<std::string, std::size_t> places;  // Of the commits.
  for (const Result& result : results) {
    const std::size_t commit = places.emplace(result.origin.commit, places.size()).first->second;
    if (commit == track.commits.size()) track.commits.push_back(result.origin.commit);
    for (const auto& [backend, count] : result.hazards) {
      if (count > 0) track.hazardous[backend].insert(commit);
    }
    for (const Timing& timing : result.timings()) {
      // Another program's labels need not name a device.
      const std::string device = result.origin.workload.empty() ? "" : timing.device;
      std::ranges::copy(timing.seconds, std::back_inserter(times[{timing.name, device}][commit]));
    }
    for (const auto& [name, value] : result.figures) figures[name][commit].push_back(value);
  }
  for (const auto& [key, pooled] : times)
    track.series.push_back(series_of(key.first, key.second, true, pooled));
  for (const auto& [name, pooled] : figures)
    track.series.push_back(series_of(name, "", false, pooled));
  const double chance =
      kFalseAlarmRate / static_cast<double>(std::max<std::size_t>(times.size(), 1));
  for (Series& series : track.series) find_changes(series, minimum_effect, chance);
  note_open_questions(track, minimum_effect);
  return track;
}

}  // namespace

std::string short_commit(const std::string& commit) {
  constexpr std::size_t kShown = 12;
  return commit.substr(0, kShown) + (commit.size() > kShown && commit.ends_with('+') ? "+" : "");
}

void require_origin(const Origin& origin) {
  if (origin.commit.empty()) throw InputError("the result names no commit; give --commit");
  if (origin.hardware.empty()) throw InputError("the result names no hardware; give --hardware");
}

fs::path add_to_history(const fs::path& folder, const Result& result) {
  require_origin(result.origin);
  const std::string text =
      json_of(result).dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + '\n';
  const fs::path subfolder = folder / slug_of(result.origin.hardware, 80);
  std::error_code error;
  fs::create_directories(subfolder, error);
  if (error)
    throw InputError(fmt::format("cannot make {}: {}", subfolder.string(), error.message()));
  io::OutputFile file(subfolder / fmt::format("{}-{:016x}.json", slug_of(result.origin.commit, 12),
                                              XXH3_64bits(text.data(), text.size())));
  file.stream() << text;
  file.commit();
  return file.path();
}

std::vector<Track> read_history(const fs::path& folder, double minimum_effect) {
  if (!fs::is_directory(folder)) throw InputError(folder.string() + ": there is no such folder");
  std::set<fs::path> files;
  for (const fs::path& subfolder : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    if (!fs::is_directory(subfolder) || subfolder.filename().string().starts_with('.')) continue;
    for (const fs::directory_entry& entry : fs::directory_iterator(subfolder)) {
      if (entry.path().extension() == ".json") files.insert(entry.path());
    }
  }
  if (files.empty()) throw InputError(folder.string() + ": none of its subfolders holds a result");

  std::map<std::pair<std::string, std::string>, std::vector<Result>> groups;
  std::vector<Result> origins;
  for (const fs::path& file : files) {
    Result result = read_result(file);
    in_context(file.string(), [&] { require_origin(result.origin); });
    result.kernels = {};
    origins.emplace_back().origin = result.origin;
    groups[{result.origin.hardware, result.origin.workload_hash}].push_back(std::move(result));
  }
  std::vector<Track> tracks;
  tracks.reserve(groups.size());
  sort_by_commit(origins);
  std::map<std::string, std::size_t> ranks;
  for (const Result& each : origins) ranks.emplace(each.origin.commit, ranks.size());
  for (auto& [key, results] : groups) {
    Track& track = tracks.emplace_back(track_of(std::move(results), minimum_effect));
    for (const std::string& commit : track.commits) track.ranks.push_back(ranks.at(commit));
    track.is_current = track.commits.back() == origins.back().origin.commit;
  }
  return tracks;
}

}  // namespace driftlock::bench
