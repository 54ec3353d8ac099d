#include "bench/tracker/google_benchmark.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/files/json_file.hpp"
#include "src/base/json.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace driftlock::bench {
namespace {

std::string as_json(std::string_view text) {
  std::string clean;
  clean.reserve(text.size());
  for (bool is_in_string = false; !text.empty();) {
    std::size_t taken = is_in_string && text[0] == '\\' ? 2 : 1;
    std::string_view piece = text.substr(0, taken);
    if (is_in_string && static_cast<unsigned char>(text[0]) < ' ') piece = " ";
    if (text[0] == '"') is_in_string = !is_in_string;
    if (!is_in_string && (text[0] == 'N' || text[0] == 'I' || text[0] == '-')) {
      for (const std::string_view word : {"NaN", "-NaN", "Infinity", "-Infinity"}) {
        if (text.starts_with(word)) std::tie(piece, taken) = std::pair("null", word.size());
      }
    }
    clean += piece;
    text.remove_prefix(std::min(taken, text.size()));
  }
  return valid_utf8(clean);
}

/// Two benchmarks may be registered under one name. The later ones get a number.
class Names {
 public:
  std::string of(const Json& entry, const std::string& name) {
    const std::string instance =
        fmt::format("{}/{}", entry.value("family_index", Json()).dump(),
                    entry.value("per_family_instance_index", Json()).dump());
    std::map<std::string, std::size_t>& numbers = numbers_[name];
    const std::size_t number = numbers.try_emplace(instance, numbers.size() + 1).first->second;
    return number == 1 ? name : fmt::format("{} #{}", name, number);
  }

 private:
  std::map<std::string, std::map<std::string, std::size_t>> numbers_;
};

void add_aggregate(const Json& entry, Timing& timing) {
  const std::string statistic = entry.value("aggregate_name", "");
  if (statistic == "median" || (statistic == "mean" && timing.seconds.empty()))
    timing.seconds = {seconds_of(entry)};
  if (statistic == "stddev") timing.spread = {seconds_of(entry), entry.value("repetitions", 0U)};
}

}  // namespace

Json parse_benchmark_json(std::string text) {
  text = as_json(text);
  return io::parse_json(text, io::RepeatedKey::kKeepFirst);
}

void read_benchmarks(const Json& benchmarks, Result& result) {
  Names names;
  std::vector<Timing> summaries;
  std::size_t number = 0;
  for (const Json& entry : benchmarks) {
    reading(fmt::format("benchmark {}", ++number), [&] {
      const bool is_aggregate = entry.value("run_type", "iteration") == "aggregate";
      if (is_aggregate && (!entry.contains("run_name") || !entry.contains("real_time"))) return;
      const std::string name = names.of(entry, entry.at(is_aggregate ? "run_name" : "name"));
      if (entry.value("error_occurred", Json()) == true) {
        result.not_run[name] = entry.value("error_message", "");
      } else if (entry.value("skipped", Json()) == true) {
        result.not_run[name] = kSkippedByProgram + entry.value("skip_message", "");
      } else if (!is_aggregate) {
        result.add_round(name, entry);
      } else if (result.timing(name) == nullptr) {
        if (summaries.empty() || summaries.back().name != name) summaries.push_back({name});
        add_aggregate(entry, summaries.back());
      }
    });
  }
  for (Timing& summary : summaries) {
    if (!summary.seconds.empty() && result.timing(summary.name) == nullptr)
      result.add_timing(std::move(summary));
  }
}

std::string machine_of(const Json& context) {
  std::vector<std::string> parts;
  if (context.contains("host_name")) parts.push_back("the host " + context["host_name"].dump());
  if (context.contains("num_cpus")) parts.push_back(context["num_cpus"].dump() + " cores");
  for (const Json& cache : context.value("caches", Json::array())) {
    if (cache.value("level", 0) > 1)
      parts.push_back(
          fmt::format("{} KiB of L{}", cache.value("size", 0LL) >> 10, cache.value("level", 0)));
  }
  if (context.contains("library_build_type"))
    parts.push_back("a " + context["library_build_type"].get<std::string>() + " build");
  return fmt::format("{}", fmt::join(parts, ", "));
}

Json benchmarks_of(const Result& result) {
  Json benchmarks = Json::array();
  const auto add = [&](const Timing& timing, double seconds, Json entry) {
    // A stage's threads and its device work too, so the calling thread's time would mislead.
    entry.update({{"iterations", 1},
                  {"real_time", 1e3 * seconds},
                  {"cpu_time", 1e3 * seconds},
                  {"time_unit", "ms"},
                  {"label", timing.device}});
    benchmarks.push_back(std::move(entry));
  };
  for (const Timing& timing : result.timings()) {
    const auto add_statistic = [&](const char* statistic, double seconds) {
      add(timing, seconds,
          {{"name", timing.name + "_" + statistic},
           {"run_name", timing.name},
           {"run_type", "aggregate"},
           {"repetitions", timing.spread->rounds},
           {"aggregate_name", statistic}});
    };
    if (timing.spread) {
      add_statistic("median", timing.seconds.at(0));
      add_statistic("stddev", timing.spread->seconds);
      continue;
    }
    for (std::size_t round = 0; round < timing.seconds.size(); ++round) {
      add(timing, timing.seconds[round],
          {{"name", timing.name},
           {"run_name", timing.name},
           {"run_type", "iteration"},
           {"repetitions", timing.seconds.size()},
           {"repetition_index", round}});
    }
  }
  return benchmarks;
}

}  // namespace driftlock::bench
