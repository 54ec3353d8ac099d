#include "src/verify/plan.hpp"
#include "src/base/child.hpp"
#include "src/base/team.hpp"
#include "src/checker/program/sweep.hpp"

#include <driftlock/core/settings_text.hpp>
#include "src/base/text.hpp"
#include "src/harness/loading.hpp"
#include "src/reco/setup.hpp"
#include "src/report/command_line.hpp"
#include "src/verify/shrink.hpp"

#include <fmt/format.h>

namespace driftlock::verify {
namespace {

constexpr double kLeastSeconds = 30;
/// Some programs load large libraries, or compile their kernels, before they begin.
constexpr double kLeastSecondsOfAProgram = 300;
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

/// Leaves the probe with the stages that are to be checked. Throws BackendUnavailable if that is
/// none.
Probe with_stages_to_check(const std::string& name, Probe probe, const Request& request) {
  const std::vector<Stage> asked = stages_asked_for(request);
  const auto has = [&](Stage stage) { return std::ranges::count(probe.stages, stage) > 0; };
  if (probe.has_codec && !request.contract && probe.stages.empty())
    throw BackendUnavailable("it has only a codec with bytes of its own, which needs --contract");
  probe.has_codec &= request.contract && asked.size() < 2;
  if (probe.has_codec && !has(Stage::kCompression))
    probe.stages.insert(std::ranges::lower_bound(probe.stages, Stage::kCompression),
                        Stage::kCompression);
  for (const Stage stage : asked) {
    if (row_of(stage).part_of ? !harness::has_substage(name, probe.substages, stage) : !has(stage))
      throw BackendUnavailable(fmt::format("it has no {} stage", name_of(stage)));
  }
  if (!asked.empty()) probe.stages = {asked.back()};
  return probe;
}

Candidate program_of(const Request& request) {
  const std::vector<Stage> stages = stages_asked_for(request);
  const auto program = std::make_shared<const Program>(
      "--program", request.program, request.decoder, stages, request.virtual_device);
  Probe probe{
      program->device({}), request.virtual_device, request.virtual_device, false, {stages.back()}};
  for (const std::filesystem::path& file : files_named_in(request.program)) {
    if (probe.origin.file.empty() || file.is_relative()) probe.origin.file = file;
  }
  return {kProgramName, probe, program};
}

void add_candidate(const std::string& name, const Request& request, Plan& plan) {
  harness::require_known_backend(name);
  ProcessingSettings processing = with_options({}, request).processing;
  processing.threads = 1;  // A campaign's tasks may differ in their threads, but not in the device.
  try {
    plan.candidates.push_back(
        {name, with_stages_to_check(
                   name, probe(name, processing, supervision_of(request, 0, false)), request)});
  } catch (const DeviceFault& fault) {
    plan.not_run.add({name,
                      "start",
                      report::Check::Outcome::kFailed,
                      name + ": " + fault.what(),
                      fault.what(),
                      "stage-failure",
                      {harness::module_path(name)}});
  }
}

void add_if_present(const std::string& name, const Request& request, Plan& plan) {
  using Outcome = report::Check::Outcome;
  try {
    add_candidate(name, request, plan);
  } catch (const BackendUnavailable& error) {
    const bool is_absent = dynamic_cast<const BackendAbsent*>(&error) != nullptr;
    plan.not_run.add({name, "all stages", is_absent ? Outcome::kLeftOut : Outcome::kUnchecked,
                      fmt::format("{} not run: {}", name, error.what()), error.what()});
  }
}

/// The options' settings but for those of `processing`, which the replay gives in full.
std::string overrides_of_results(const Request& request) {
  std::vector<std::string> items;
  for (const std::string& overrides : request.overrides) {
    read_overrides(overrides, [&](std::string_view key, std::string_view value) {
      if (!to_lower(key).starts_with("processing."))
        items.push_back(fmt::format("{}={}", key, value));
    });
  }
  return fmt::format("{}", fmt::join(items, ";"));
}

}  // namespace

Plan plan_of(const Request& request) {
  if (!request.program.empty()) return {{program_of(request)}};
  Plan plan;
  for (const std::string& name : request.backends)
    harness::on_backend(name, [&] { add_candidate(name, request, plan); });
  for (const std::string& name : request.optional_backends) add_if_present(name, request, plan);
  if (!request.backends.empty() || !request.optional_backends.empty()) return plan;
  for (const std::string& name : harness::known_backends()) {
    if (name != harness::kReference) add_if_present(name, request, plan);
  }
  return plan;
}

std::vector<Run> runs_of(const Candidate& candidate, const std::string& frame,
                         std::size_t frame_number, const Request& request) {
  const int count =
      checker::schedules_of(request.schedules, request.contract && !candidate.program ? 2 : 1);
  const std::uint64_t first =
      with_options({}, request).processing.schedule_seed + frame_number * count;
  const auto run_with = [&](std::uint64_t seed) {
    // What the options name stays as it is.
    Run run{candidate.name, frame,
            with_options({.processing = schedule_of(seed)}, request).processing};
    run.processing.schedule_seed = seed;
    return run;
  };
  if (request.contract) {
    Run run = run_with(first);
    for (int i = 1; i < count; ++i) run.later_schedules.push_back(run_with(first + i).processing);
    return {run};
  }
  std::vector<Run> runs;
  runs.reserve(count + 1);
  for (int i = 0; i < count; ++i) runs.push_back(run_with(first + i));
  // The standard frames take turns at the warp widths. A lone frame needs both.
  Run other = run_with(first + 1);
  other.is_extra = true;
  if (frame.empty() && !request.schedules && candidate.probe.takes_any_warp_size &&
      other.processing.warp_size != runs[0].processing.warp_size)
    runs.push_back(other);
  return runs;
}

std::size_t work_of(const Frame& frame) {
  constexpr std::size_t kCostOfNetworks = 8;
  return input_records(frame) * (frame.conditions.settings.nn.enabled ? kCostOfNetworks : 1);
}

Supervision supervision_of(const Request& request, std::size_t records, bool emulated) {
  const double least = runs_programs(request) ? kLeastSecondsOfAProgram : kLeastSeconds;
  // The emulator has one thread. Other back ends have the whole processor or card.
  return {timeout_of(request.timeout, least + kSecondsPerRecord * static_cast<double>(records)),
          emulated ? Team(with_options({}, request).processing.threads).size() : 1,
          request.in_process};
}

std::string replay_command(const Request& o, const Run& run, const std::string& fixture,
                           const std::string& fixture_settings) {
  report::CommandLine command(o.own_name, "verify");
  if (fixture.empty()) {
    command.add_file(o.input).add("--only", run.frame).add("--preset", o.preset);
    command.add("--tracks", o.tracks).add("--orbits", o.orbits).add("--seed", o.seed);
    command.add("--calibration", o.calibration).add("--distortion", o.distortion);
    command.add("--detector", o.detector).add("--geometry", o.geometry);
    command.add("--config", o.config).add("--conditions", o.conditions);
  } else {
    command.add_file(fixture);
  }
  command.add("--networks", o.networks).add("--backend", o.program.empty() ? run.backend : "");
  command.add("--stage", o.stage).add("--program", o.program).add("--decoder", o.decoder);
  command.add("--reference", o.reference).add_each("--margin", o.margins);
  if (o.budget) command.add("--budget", fmt::format("{}", *o.budget));
  command.add("--tolerance", o.tolerance).add("--suppressions", o.suppressions);
  command.add("--timeout", o.timeout);

  // The seed, and all that is not what the replay would choose by that.
  ProcessingSettings base = schedule_of(run.processing.schedule_seed);
  base.schedule_seed = ~run.processing.schedule_seed;
  const std::string settings = fixture.empty() ? overrides_of_results(o) : fixture_settings;
  command.add("--set", settings + (settings.empty() ? "" : ";") +
                           overrides_between({.processing = base}, {.processing = run.processing}));
  command.add_words({"--schedules", std::to_string(run.schedules().size()), "--shrink", "0"});
  for (const auto& [is_given, flag] : {std::pair(o.unchecked, "--unchecked"),
                                       {o.contract, "--contract"},
                                       {o.virtual_device, "--virtual-device"}}) {
    if (is_given) command.add_words({flag});
  }
  return command.text();
}

}  // namespace driftlock::verify
