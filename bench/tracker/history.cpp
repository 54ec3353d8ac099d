#include <driftlock/bench/tracker/history.hpp>

#include <driftlock/bench/tracker/change_points.hpp>
#include <driftlock/bench/tracker/statistics.hpp>
#include <driftlock/core/errors.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/io/output_file.hpp>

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

/// By the commits' ancestry if all know theirs, and otherwise by the date of measurement.
void sort_by_commit(std::vector<Result>& results) {
  const bool by_ancestry = std::ranges::all_of(
      results, [](const Result& result) { return result.origin.ancestors > 0; });
  std::ranges::stable_sort(results, {}, [&](const Result& result) {
    return std::pair(by_ancestry ? result.origin.ancestors : 0, result.origin.date);
  });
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

Track track_of(std::vector<Result> results, double minimum_effect) {
  sort_by_commit(results);
  Track track{results.back().origin.hardware, results.back().origin.workload};
  std::map<std::pair<std::string, std::string>, Pooled> times;
  std::map<std::string, Pooled> figures;
  for (const Result& result : results) {
    const std::size_t commit =
        std::ranges::find(track.commits, result.origin.commit) - track.commits.begin();
    if (commit == track.commits.size()) track.commits.push_back(result.origin.commit);
    for (const Timing& timing : result.timings)
      std::ranges::copy(timing.seconds,
                        std::back_inserter(times[{timing.name, timing.device}][commit]));
    for (const auto& [name, value] : result.figures) figures[name][commit].push_back(value);
  }
  for (const auto& [key, pooled] : times)
    track.series.push_back(series_of(key.first, key.second, true, pooled));
  for (const auto& [name, pooled] : figures)
    track.series.push_back(series_of(name, "", false, pooled));
  const double chance =
      kFalseAlarmRate / static_cast<double>(std::max<std::size_t>(times.size(), 1));
  for (Series& series : track.series) find_changes(series, minimum_effect, chance);
  return track;
}

}  // namespace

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
  for (const fs::path& file : files) {
    Result result = read_result(file);
    in_context(file.string(), [&] { require_origin(result.origin); });
    result.kernels = {};
    groups[{result.origin.hardware, result.origin.workload_hash}].push_back(std::move(result));
  }
  std::vector<Track> tracks;
  tracks.reserve(groups.size());
  for (auto& [key, results] : groups)
    tracks.push_back(track_of(std::move(results), minimum_effect));
  return tracks;
}

}  // namespace driftlock::bench
