#include <driftlock/cli/verify_plan.hpp>

#include <driftlock/cli/command_line.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/core/settings_text.hpp>
#include <driftlock/harness/shrink.hpp>

#include <fmt/core.h>

namespace driftlock::cli {
namespace {

constexpr double kLeastSeconds = 30;
/// Some ten times what the checked emulator needs for the whole chain.
constexpr double kSecondsPerRecord = 1e-4;

/// Consecutive seeds go through all pairs of warp width and block size.
ProcessingSettings schedule_of(std::uint64_t seed) {
  constexpr std::array kBlockSizes{192, 256, 256, 64, 64, 128, 128, 192};
  return {.tracklet_launch =
              seed % 3 == 2 ? TrackletLaunch::kSingleSector : TrackletLaunch::kAllSectors,
          .block_size = kBlockSizes[seed % kBlockSizes.size()],
          .warp_size = seed % 2 == 1 ? 32 : 64,
          .resident_blocks = static_cast<int>(2 + seed % 5),
          .schedule_seed = seed,
          .nn_batch_size = 5000 + static_cast<int>(seed % 1000) * 37};
}

/// What the options name stays as it is.
std::vector<ProcessingSettings> schedules_for(const Options& options, bool takes_any_warp_size) {
  const auto with = [&](const ProcessingSettings& base) {
    return with_options({.processing = base}, options).processing;
  };
  std::vector<ProcessingSettings> schedules{with({})};
  if (!options.schedules) {
    const ProcessingSettings wide = with({.warp_size = 64});
    if (takes_any_warp_size && wide.warp_size != schedules[0].warp_size) schedules.push_back(wide);
    return schedules;
  }
  const std::uint64_t first = schedules[0].schedule_seed;
  schedules.resize(schedules_of(options, 1));
  for (std::size_t i = 0; i < schedules.size(); ++i) {
    schedules[i] = with(schedule_of(first + i));
    schedules[i].schedule_seed = first + i;
  }
  return schedules;
}

void add_runs(const std::string& backend, const Options& options, Plan& plan) {
  require_known_backend(backend);
  bool takes_any_warp_size = false;
  try {
    takes_any_warp_size =
        probe(backend, with_options({}, options).processing, supervision_of(options, 0, false))
            .takes_any_warp_size;
  } catch (const DeviceFault&) {
    // Ignored: its run will report that.
  }
  const bool wants_checks = options.schedules && !options.unchecked;
  const std::string module =
      wants_checks ? harness::checked_twin(backend).value_or(backend) : backend;
  for (const ProcessingSettings& processing : schedules_for(options, takes_any_warp_size)) {
    plan.runs.push_back({backend, module, processing});
  }
}

}  // namespace

harness::BackendFactory Run::factory() const {
  return [run = *this] { return harness::Module(run.module).create(run.processing); };
}

Plan plan_runs(const Options& options) {
  Plan plan;
  for (const std::string& name : options.backends)
    on_backend(name, [&] { add_runs(name, options, plan); });
  if (!options.backends.empty()) return plan;
  for (const std::string& name : known_backends()) {
    try {
      if (name != kReference) add_runs(name, options, plan);
    } catch (const BackendUnavailable& error) {
      plan.not_run.emplace_back(name, error.what());
    }
  }
  if (plan.runs.empty()) throw BackendUnavailable("no back end but the reference can run here");
  return plan;
}

std::size_t work_of(const Frame& frame) {
  constexpr std::size_t kCostOfNetworks = 8;
  return harness::input_records(frame) *
         (frame.conditions.settings.nn.enabled ? kCostOfNetworks : 1);
}

harness::Supervision supervision_of(const Options& options, std::size_t records, bool emulated) {
  // The emulator has one thread. Other back ends have the whole processor or card.
  return {timeout_of(options, kLeastSeconds + kSecondsPerRecord * static_cast<double>(records)),
          emulated ? processes_of(with_options({}, options).processing) : 1, options.in_process};
}

std::string replay_command(const Options& o, const Run& run, const std::string& fixture,
                           const std::string& fixture_settings) {
  CommandLine command(o.program, "verify");
  if (fixture.empty()) {
    command.add_file(o.input).add("--preset", o.preset).add("--tracks", o.tracks);
    command.add("--orbits", o.orbits).add("--seed", o.seed).add("--calibration", o.calibration);
    command.add("--distortion", o.distortion);
    command.add("--config", o.config).add_each("--set", o.overrides);
  } else {
    command.add_file(fixture).add("--set", fixture_settings);
  }
  command.add("--networks", o.networks)
      .add("--backend", run.backend)
      .add("--tolerance", o.tolerance)
      .add("--suppressions", o.suppressions);
  command.add("--timeout", o.timeout);

  // All that is not what the replay would choose by itself, and the two that pick a single run.
  const ProcessingSettings& processing = run.processing;
  ProcessingSettings base =
      o.schedules ? schedule_of(processing.schedule_seed) : ProcessingSettings{};
  base.warp_size = 0;
  base.schedule_seed = ~processing.schedule_seed;
  command.add("--set", overrides_between({.processing = base}, {.processing = processing}));
  if (o.schedules) command.add_words({"--schedules", "1"});
  if (o.schedules && !fixture.empty()) command.add_words({"--shrink", "0"});
  if (o.unchecked) command.add_words({"--unchecked"});
  return command.text();
}

}  // namespace driftlock::cli
