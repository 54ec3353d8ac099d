#include "bench/tracker/workload.hpp"

#include <driftlock/core/settings_text.hpp>
#include <driftlock/simulator/simulator.hpp>
#include "src/campaign/frame_settings.hpp"
#include "src/core/detector/row_table.hpp"
#include "src/harness/loading.hpp"
#include "src/reco/setup.hpp"

#include <fmt/core.h>
#include <xxhash.h>

namespace driftlock::bench {
namespace {

/// A tenth of the benchmark frame keeps a comparison within a minute or two.
constexpr int kDefaultTracks = 2000;

Frame given_frame(const WorkloadOptions& options, const Plan& plan) {
  if (options.input.empty()) {
    if (!options.conditions.empty())
      throw InputError("--conditions are those of an input, and there is none");
    Settings preset = simulator::preset(options.preset.empty() ? "benchmark" : options.preset);
    if (options.preset.empty()) preset.sim.tracks = kDefaultTracks;
    reco::refuse_idle_options(preset, options, {harness::whole_chain(true).stages, true});
    plan.progress("simulating", 0, 1);
    return simulator::simulate_on_demand(campaign::simulation_settings(preset, options));
  }
  if (!options.preset.empty() || options.tracks || options.orbits || options.seed)
    throw InputError("--preset, --tracks, --orbits and --seed do not apply to an input file");
  Frame frame = harness::open_decoded(
      options.input, reco::with_detector_of(options, {.truth = false, .digit_labels = false}));
  if (!frame.digits) throw InputError(options.input + " holds no digits");
  // The program under test applies the settings itself, to the conditions that are stored for it.
  Frame configured = frame;
  const bool has_pages = is_alice(frame.conditions.settings.detector);
  reco::configure(configured, options.input, options, harness::whole_chain(has_pages));
  frame.conditions.settings.run = configured.conditions.settings.run;
  frame.conditions.settings.detector = configured.conditions.settings.detector;
  frame.conditions.calibration = configured.conditions.calibration;
  frame.conditions.provenance = configured.conditions.provenance;
  return frame;
}

template <class... Columns>
std::uint64_t hash_of(const Columns&... columns) {
  std::uint64_t hash = 0;
  ((hash = XXH3_64bits_withSeed(columns.data(), columns.size() * sizeof columns[0], hash)), ...);
  return hash;
}

}  // namespace

Workload::Workload(const WorkloadOptions& options, const Plan& plan)
    : backends_(options.backends),
      file_(std::filesystem::temp_directory_path() / "driftlock-bench.h5") {
  for (const std::string& backend : options.backends) harness::require_known_backend(backend);
  // Only what the user has set is passed on, so that each build works with its own defaults.
  Settings chosen = reco::with_options({}, options);
  if (chosen.cluster.labels)
    throw InputError("bench leaves out truth labels; unset cluster.labels");
  chosen.sim = {};
  chosen.detector = {};  // The stored frame has it.
  overrides_ = overrides_between({}, chosen);
  // The hash leaves out how the work is done, so that two ways of doing it can be compared.
  chosen.processing.threads = ProcessingSettings().threads;  // The benchmarks' names have them.
  const std::string described = overrides_between({}, chosen);
  chosen.processing = {};

  const Frame given = given_frame(options, plan);
  const DetectorSettings& detector = given.conditions.settings.detector;
  Digits digits = digits_of_sectors(*given.digits, 0, given.conditions.detector().sectors());
  digits.labels = {};
  const Calibration& calibration = given.conditions.calibration;
  const std::string settings = overrides_between({}, chosen);
  Settings conditions{.run = given.conditions.settings.run};
  if (!is_alice(detector)) conditions.detector = detector;
  const std::string run = overrides_between({}, conditions);
  hash_ = fmt::format("{:016x}",
                      hash_of(digits.row_start, digits.cell, digits.charge_adc, settings, run,
                              calibration.gain_code, calibration.dead, calibration.distortion));
  description_ = fmt::format(
      "{}, {} digits{}{}{}",
      options.input.empty()
          ? fmt::format("preset {}, seed {}", options.preset.empty() ? "benchmark" : options.preset,
                        given.conditions.settings.sim.seed)
          : std::filesystem::path(options.input).filename().string(),
      digits.size(), is_alice(detector) ? "" : " of " + describe_detector(detector),
      described.empty() ? "" : ", ", described);
  io::write_frame({.conditions = given.conditions, .digits = std::move(digits)}, file_);
}

Command Workload::command_for(const Side& side, const std::string& label) const {
  const bool is_module = side.kind == Side::Kind::kModule;
  Command command{is_module ? own_program() : side.path, "--serve",
                  "--input=" + file_.working_path().string(), "--set=" + overrides_,
                  "--benchmark_min_time=0.005"};
  if (is_module) {
    if (!backends_.empty()) throw InputError("--backend does not apply to modules");
    command.insert(command.end(), {"--backend=" + side.path.string(), "--label=" + label});
  }
  for (const std::string& backend : backends_) command.push_back("--backend=" + backend);
  return command;
}

Origin Workload::origin(const std::string& commit) const {
  Origin origin = origin_here(commit);
  origin.workload = description_;
  origin.workload_hash = hash_;
  return origin;
}

}  // namespace driftlock::bench
