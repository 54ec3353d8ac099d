#pragma once

#include <driftlock/harness/checklist.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace driftlock::cli {

/// Those that only `check` has.
struct CheckOptions {
  std::vector<std::string> files, include_folders, definitions, libraries, warp_sizes;
  std::vector<std::string> architectures, cmake_targets;
  std::string language, standard, compiler, input, compile_commands;
  std::optional<std::uint64_t> max_steps;
  std::vector<std::string> arguments;  ///< Of the program.
};

/// Those that only `display` has.
struct DisplayOptions {
  std::string digits, layers, sectors, time;
  std::optional<int> limit;
};

/// Those that only `bench` has.
struct BenchOptions {
  std::string a, b, history;
  std::string filter, only, accept, minimum_effect, since;
  std::vector<std::string> budgets;
  bool any_machine = false, gate = false;
  std::optional<int> rounds;
  std::string build, product, checkouts;
  std::string commit, hardware;
  std::vector<std::string> added;
};

/// The arguments of all commands. An empty string is an option that was not given.
struct Options {
  std::string program;  ///< As it was called.
  std::string input, second_input, output;

  std::optional<int> threads;
  std::string config;
  std::vector<std::string> overrides;
  std::string json, junit, sarif, html, summary;
  bool quiet = false;

  std::string preset, particles, from, shard;
  std::optional<int> tracks, orbits, frames;
  std::optional<std::uint64_t> seed;

  std::vector<std::string> backends, optional_backends;
  std::string steps, only, conditions, calibration, distortion, networks, tolerance;
  bool compressed_only = false, embed_networks = false, may_decline = false;
  std::optional<int> schedules, timeout, shrink_seconds;
  std::string suppressions, fixtures;
  bool unchecked = false, in_process = false;
  CheckOptions check;

  std::string clusters_a, clusters_b, dump, save;
  std::string table;
  std::optional<int> every;
  bool labels = false;
  bool markdown = false, origins = false;
  std::string truth, truth_hits, clusters, overlay;
  std::vector<std::string> requirements;
  DisplayOptions display;
  BenchOptions bench;
};

// Each throws InputError for kBadInput and BackendUnavailable for kUnchecked.
ExitStatus simulate(const Options& options);
ExitStatus reconstruct(const Options& options);
ExitStatus convert(const Options& options);
ExitStatus decompress(const Options& options);
ExitStatus verify(const Options& options);
ExitStatus check(const Options& options);
ExitStatus compare(const Options& options);
ExitStatus export_table(const Options& options);
ExitStatus qa(const Options& options);
ExitStatus display(const Options& options);
ExitStatus bench_run(const Options& options);
ExitStatus bench_compare(const Options& options);
ExitStatus bench_history(const Options& options);
ExitStatus info(const Options& options);
ExitStatus list_backends(const Options& options);
ExitStatus list_settings(const Options& options);

}  // namespace driftlock::cli
