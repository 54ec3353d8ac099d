#pragma once

// What one build measured on one frame. Its file is Google Benchmark's JSON with one key more.

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

namespace driftlock::bench {

inline constexpr int kResultFormatVersion = 1;

struct Timing {
  std::string name, device;
  std::vector<double> seconds;  ///< One for each round.
};

/// A row of the emulator's table. Its counters stand among the figures too.
struct KernelRow {
  std::string name;  ///< With its back end.
  std::uint64_t launches = 0, bytes_moved = 0, bytes_used = 0, requests = 0;
  std::uint64_t active_lanes = 0, idle_lanes = 0, bank_conflicts = 0, atomics = 0, barriers = 0;
  struct Line {
    std::string file;
    int line = 0;
    std::uint64_t bytes_moved = 0, bytes_used = 0;
  };
  std::vector<Line> lines;  ///< The most wasteful first.
};

/// Where a result comes from. What is not known is empty.
struct Origin {
  std::string commit;
  std::int64_t ancestors = 0;  ///< Of the commit, itself included. It orders a history.
  std::string date, hardware, compiler;
  /// In words, and a hash of its digits and settings.
  std::string workload, workload_hash;
};

struct Result {
  Origin origin;
  std::vector<Timing> timings;
  /// These have no noise, and less is better in each.
  std::map<std::string, double> figures;
  std::vector<KernelRow> kernels;
  std::map<std::string, std::string> not_run;  ///< Back ends, and why.

  /// Null if there is none.
  [[nodiscard]] const Timing* timing(const std::string& name) const;
  [[nodiscard]] bool has_figures_of(const std::string& backend) const;
  /// Takes an entry of Google Benchmark's `benchmarks` as one more round of `name`.
  void add_round(const std::string& name, const nlohmann::ordered_json& entry);
  /// Takes `figures`, `kernels` and `not_run`.
  void add_figures(const nlohmann::ordered_json& json);
};

/// The wall-clock time of an entry of `benchmarks`. Throws InputError unless it is positive.
double seconds_of(const nlohmann::ordered_json& entry);

nlohmann::ordered_json json_of(const Result& result);

/// Ours, or that of any program on Google Benchmark. Throws InputError, naming the file.
Result read_result(const std::filesystem::path& path);

}  // namespace driftlock::bench
