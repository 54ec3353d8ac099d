#pragma once

// What one build measured on one frame. Its file is Google Benchmark's JSON with one key more.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

namespace driftlock::bench {

inline constexpr int kResultFormatVersion = 1;

/// How a reason in `not_run` begins if the program itself has chosen to skip a benchmark.
inline constexpr const char* kSkippedByProgram = "skipped: ";

struct Timing {
  struct Spread {
    double seconds;  ///< The standard deviation.
    std::size_t rounds;
  };

  std::string name, device;
  /// One for each round. Of a file that has only aggregates, it is the median alone.
  std::vector<double> seconds;
  std::optional<Spread> spread;  ///< Only of such a file.

  [[nodiscard]] std::size_t rounds() const { return spread ? spread->rounds : seconds.size(); }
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

class Result {
 public:
  Origin origin;
  /// Of another program's file: what it says of the machine and the build.
  std::string machine;
  /// These have no noise, and less is better in each.
  std::map<std::string, double> figures;
  std::vector<KernelRow> kernels;
  std::map<std::string, std::string> not_run;  ///< Back ends, and why.
  /// By back end, the hazards that it had while it was counted.
  std::map<std::string, std::size_t> hazards;

  [[nodiscard]] const std::vector<Timing>& timings() const { return timings_; }
  /// Null if there is none.
  [[nodiscard]] const Timing* timing(const std::string& name) const;
  [[nodiscard]] bool has_figures_of(const std::string& backend) const;
  /// Takes an entry of Google Benchmark's `benchmarks` as one more round of `name`.
  void add_round(const std::string& name, const nlohmann::ordered_json& entry);
  Timing& add_timing(Timing timing);
  void keep_timings(const std::function<bool(const std::string& name)>& is_wanted);
  /// Takes `figures`, `kernels`, `hazards` and `not_run`.
  void add_figures(const nlohmann::ordered_json& json);

 private:
  std::vector<Timing> timings_;
  std::map<std::string, std::size_t> places_;  // Of the timings, by name.
};

/// Whether a reason in `not_run` says that nothing is out of order.
bool is_absence(const std::string& reason);

/// Runs `read`, and turns the JSON library's complaint into an InputError about `place`.
void reading(const std::string& place, const std::function<void()>& read);

/// The wall-clock time of an entry of `benchmarks`. A time of 0 counts as a picosecond, so that
/// it has a logarithm. Throws InputError if it is negative.
double seconds_of(const nlohmann::ordered_json& entry);

nlohmann::ordered_json json_of(const Result& result);

/// Ours, or that of any program on Google Benchmark. Throws InputError, naming the file.
Result read_result(const std::filesystem::path& path);

}  // namespace driftlock::bench
