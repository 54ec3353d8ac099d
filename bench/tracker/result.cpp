#include <driftlock/bench/tracker/result.hpp>

#include <driftlock/io/json_file.hpp>

#include <fmt/core.h>

namespace driftlock::bench {

using Json = nlohmann::ordered_json;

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

/// Runs `read`, and turns the JSON library's complaint into one about `place`.
template <class Read>
void reading(const std::string& place, Read read) {
  in_context(place, [&] {
    try {
      read();
    } catch (const Json::exception& error) {
      const std::string message = error.what();
      throw InputError(message.substr(message.find("] ") + 2));
    }
  });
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

void read_benchmarks(const Json& json, Result& result) {
  std::size_t number = 0;
  for (const Json& entry : array_at(json, "benchmarks")) {
    reading(fmt::format("benchmark {}", ++number), [&] {
      if (entry.value("run_type", "iteration") == "aggregate") return;
      const std::string name = entry.at("name");
      if (entry.value("error_occurred", false) || entry.value("skipped", false)) {
        result.not_run[name] = entry.value("error_message", entry.value("skip_message", ""));
      } else {
        result.add_round(name, entry);
      }
    });
  }
  if (number > 0 && result.timings.empty() && result.not_run.empty())
    throw InputError("it holds only aggregates; the single repetitions are needed");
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

double seconds_of(const Json& entry) {
  static const std::map<std::string, double> units{
      {"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}};
  const auto unit = units.find(entry.at("time_unit"));
  if (unit == units.end()) throw InputError("time_unit is not ns, us, ms or s");
  const double seconds = entry.at("real_time").get<double>() * unit->second;
  if (!(seconds > 0)) throw InputError("real_time is not positive");
  return seconds;
}

const Timing* Result::timing(const std::string& name) const {
  const auto found = std::ranges::find(timings, name, &Timing::name);
  return found != timings.end() ? &*found : nullptr;
}

bool Result::has_figures_of(const std::string& backend) const {
  const auto first = figures.lower_bound(backend + "/");
  return first != figures.end() && first->first.starts_with(backend + "/");
}

void Result::add_round(const std::string& name, const Json& entry) {
  auto found = std::ranges::find(timings, name, &Timing::name);
  if (found == timings.end()) found = timings.insert(found, {name, entry.value("label", "")});
  found->seconds.push_back(seconds_of(entry));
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
  not_run.merge(json.at("not_run").get<std::map<std::string, std::string>>());
}

Json json_of(const Result& result) {
  Json benchmarks = Json::array();
  for (const Timing& timing : result.timings) {
    for (std::size_t round = 0; round < timing.seconds.size(); ++round) {
      // A stage's threads and its device work too, so the calling thread's time would mislead.
      const double milliseconds = 1e3 * timing.seconds[round];
      benchmarks.push_back({{"name", timing.name},
                            {"run_name", timing.name},
                            {"run_type", "iteration"},
                            {"repetitions", timing.seconds.size()},
                            {"repetition_index", round},
                            {"iterations", 1},
                            {"real_time", milliseconds},
                            {"cpu_time", milliseconds},
                            {"time_unit", "ms"},
                            {"label", timing.device}});
    }
  }
  Json own{{"format", kResultFormatVersion}};
  own.update(write_fields(result.origin));
  own["not_run"] = result.not_run;
  own["figures"] = result.figures;
  own["kernels"] = Json::array();
  for (const KernelRow& kernel : result.kernels) {
    Json row = write_fields(kernel);
    row["lines"] = Json::array();
    for (const KernelRow::Line& line : kernel.lines) row["lines"].push_back(write_fields(line));
    own["kernels"].push_back(row);
  }
  return {{"context", {{"date", result.origin.date}, {"executable", "driftlock-bench"}}},
          {"benchmarks", benchmarks},
          {"driftlock", own}};
}

Result read_result(const std::filesystem::path& path) {
  constexpr std::size_t kMostBytes = std::size_t{256} << 20;
  const Json json = io::read_json_object(path, kMostBytes);
  Result result;
  reading(path.string(), [&] {
    read_benchmarks(json, result);
    if (json.contains("driftlock"))
      return reading("driftlock", [&] { read_own_part(json["driftlock"], result); });
    result.origin.date = json.value("context", Json::object()).value("date", "");
  });
  return result;
}

}  // namespace driftlock::bench
