#include "bench/tracker/result.hpp"

#include <driftlock/base/errors.hpp>
#include "bench/tracker/google_benchmark.hpp"
#include "src/base/files/json_file.hpp"
#include "src/base/json.hpp"
#include "src/base/text.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <utility>

namespace driftlock::bench {

namespace {

/// Calls `visit(key, member)` for what a file holds of the record.
template <class Record, class Visit>
void for_each_field(Record& r, Visit visit) {
  using Plain = std::remove_const_t<Record>;
  if constexpr (std::is_same_v<Plain, Origin>) {
    visit("commit", r.commit);
    visit("ancestors", r.ancestors);
    visit("date", r.date);
    visit("hardware", r.hardware);
    visit("compiler", r.compiler);
    visit("workload", r.workload);
    visit("workload_hash", r.workload_hash);
  } else if constexpr (std::is_same_v<Plain, KernelRow>) {
    visit("name", r.name);
    visit("launches", r.launches);
    visit("requests", r.requests);
    visit("active_lanes", r.active_lanes);
    visit("idle_lanes", r.idle_lanes);
    visit("bank_conflicts", r.bank_conflicts);
    visit("atomics", r.atomics);
    visit("barriers", r.barriers);
  } else {
    visit("file", r.file);
    visit("line", r.line);
  }
  if constexpr (!std::is_same_v<Plain, Origin>) {
    visit("bytes_moved", r.bytes_moved);
    visit("bytes_used", r.bytes_used);
  }
}

template <class Record>
Json write_fields(const Record& record) {
  Json json;
  for_each_field(record, [&](const char* key, const auto& member) { json[key] = member; });
  return json;
}

template <class Record>
Record read_fields(const Json& json) {
  Record record;
  for_each_field(record, [&](const char* key, auto& member) {
    reading(key, [&] { json.at(key).get_to(member); });
  });
  return record;
}

const Json& array_at(const Json& json, const char* key) {
  if (!json.contains(key) || !json[key].is_array())
    throw InputError(fmt::format("there is no list '{}'", key));
  return json[key];
}

void read_own_part(const Json& own, Result& result) {
  if (own.at("format") != kResultFormatVersion) {
    throw InputError(fmt::format("its format is {}, and this version reads {}",
                                 own["format"].dump(), kResultFormatVersion));
  }
  result.origin = read_fields<Origin>(own);
  result.add_figures(own);
}

}  // namespace

void reading(const std::string& place, const std::function<void()>& read) {
  in_context(place, [&] {
    try {
      read();
    } catch (const Json::exception& error) {
      const std::string message = error.what();
      throw InputError(message.substr(message.find("] ") + 2));
    }
  });
}

bool is_absence(const std::string& reason) {
  return reason.starts_with(kSkippedByProgram) ||
         reason.find("GPU or driver was found") != std::string::npos;
}

double seconds_of(const Json& entry) {
  static const std::map<std::string, double> units{
      {"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}};
  const auto unit = units.find(entry.at("time_unit"));
  if (unit == units.end()) throw InputError("time_unit is not ns, us, ms or s");
  if (!entry.at("real_time").is_number()) throw InputError("real_time is not a number");
  const double seconds = entry.at("real_time").get<double>() * unit->second;
  if (seconds < 0) throw InputError("real_time is negative");
  return std::max(seconds, 1e-12);
}

const Timing* Result::timing(const std::string& name) const {
  const auto found = places_.find(name);
  return found != places_.end() ? &timings_[found->second] : nullptr;
}

bool Result::has_figures_of(const std::string& backend) const {
  const auto first = figures.lower_bound(backend + "/");
  return first != figures.end() && first->first.starts_with(backend + "/");
}

void Result::add_round(const std::string& name, const Json& entry) {
  const auto found = places_.find(name);
  const Json label = entry.value("label", Json());  // A counter may have that name.
  Timing& timing = found != places_.end() ? timings_[found->second]
                                          : add_timing({name, label.is_string() ? label : ""});
  timing.seconds.push_back(seconds_of(entry));
}

Timing& Result::add_timing(Timing timing) {
  places_[timing.name] = timings_.size();
  return timings_.emplace_back(std::move(timing));
}

void Result::keep_timings(const std::function<bool(const std::string&)>& is_wanted) {
  places_.clear();
  for (Timing& timing : std::exchange(timings_, {})) {
    if (is_wanted(timing.name)) add_timing(std::move(timing));
  }
}

void Result::add_figures(const Json& json) {
  if (!json.at("figures").is_object()) throw InputError("'figures' is not an object");
  for (const auto& figure : json["figures"].items()) {
    if (!figure.value().is_number() || figure.value() < 0)
      throw InputError("the figure " + quoted_excerpt(figure.key()) + " is not a number from 0 up");
    figures[figure.key()] = figure.value();
  }
  for (const Json& kernel : array_at(json, "kernels")) {
    KernelRow& row = kernels.emplace_back(read_fields<KernelRow>(kernel));
    for (const Json& line : array_at(kernel, "lines"))
      row.lines.push_back(read_fields<KernelRow::Line>(line));
  }
  hazards.merge(json.value("hazards", std::map<std::string, std::size_t>()));
  not_run.merge(json.at("not_run").get<std::map<std::string, std::string>>());
}

Json json_of(const Result& result) {
  Json own{{"format", kResultFormatVersion}};
  own.update(write_fields(result.origin));
  own["not_run"] = result.not_run;
  own["hazards"] = result.hazards;
  own["figures"] = result.figures;
  own["kernels"] = Json::array();
  for (const KernelRow& kernel : result.kernels) {
    Json row = write_fields(kernel);
    row["lines"] = Json::array();
    for (const KernelRow::Line& line : kernel.lines) row["lines"].push_back(write_fields(line));
    own["kernels"].push_back(row);
  }
  return {{"context", {{"date", result.origin.date}, {"executable", "driftlock-bench"}}},
          {"benchmarks", benchmarks_of(result)},
          {"driftlock", own}};
}

Result read_result(const std::filesystem::path& path) {
  std::string text = io::read_small_text(path, io::kMaxJsonBytes);
  Result result;
  reading(path.string(), [&] {
    const Json json = parse_benchmark_json(std::move(text));
    read_benchmarks(array_at(json, "benchmarks"), result);
    if (json.contains("driftlock"))
      return reading("driftlock", [&] { read_own_part(json["driftlock"], result); });
    const Json context = json.value("context", Json::object());
    result.origin.date = context.value("date", "");
    result.machine = machine_of(context);
  });
  return result;
}

}  // namespace driftlock::bench
