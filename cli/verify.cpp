// The commands that give a verdict: verify and compare.

#include <driftlock/cli/findings.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/harness/verify.hpp>
#include <driftlock/io/frame_file.hpp>
#include <driftlock/simulator/simulator.hpp>

#include <fmt/format.h>

namespace driftlock::cli {
namespace {

using harness::Verdict;

harness::Tolerance tolerance_of(const Options& options) {
  return options.tolerance.empty() ? harness::Tolerance{}
                                   : harness::read_tolerance(options.tolerance);
}

/// Truth labels are verified too, unless the input has none or the options turn them off.
Frame input_frame(const Options& options) {
  if (options.input.empty()) {
    Settings preset = simulator::preset(options.preset.empty() ? "benchmark" : options.preset);
    if (options.preset.empty()) preset.sim.tracks = 500;
    preset.cluster.labels = true;
    Frame frame = simulator::simulate(simulation_settings(preset, options));
    const RunSettings as_simulated = frame.conditions.settings.run;
    configure(frame, options);
    frame.conditions.settings.run = as_simulated;
    return frame;
  }
  if (!options.preset.empty() || options.tracks || options.orbits || options.seed) {
    throw InputError(
        "--preset, --tracks, --orbits and --seed describe a simulation, not a given INPUT");
  }
  Frame frame = io::read_frame(options.input, {.truth = false});
  frame.conditions.settings.cluster.labels = frame.digits && frame.digits->host().labels.present();
  configure(frame, options);
  return frame;
}

struct Run {
  harness::Module module;
  ProcessingSettings processing;
};

/// An emulator runs at both warp widths, unless the options name one.
void add_runs(const harness::Module& module, const Options& options, std::vector<Run>& runs) {
  std::vector<ProcessingSettings> widths{with_options({}, options).processing};
  const ProcessingSettings wide =
      with_options({.processing = {.warp_size = 64}}, options).processing;
  if (module.emulated() && wide.warp_size != widths[0].warp_size) widths.push_back(wide);
  for (int schedule = 0; schedule < options.schedules.value_or(1); ++schedule) {
    for (ProcessingSettings processing : widths) {
      processing.schedule_seed += schedule;
      runs.push_back({module, processing});
    }
  }
}

/// A back end that was asked for must run. Of the others, those that cannot are noted in `not_run`.
std::vector<Run> plan_runs(const Options& options, Json& not_run) {
  if (options.schedules.value_or(1) < 1 || options.schedules.value_or(1) > 1000000) {
    throw InputError("--schedules must be from 1 to 1000000");
  }
  const ProcessingSettings processing = with_options({}, options).processing;
  std::vector<Run> runs;
  const auto add = [&](const std::string& name) {
    const harness::Module module = load_backend(name);
    std::ignore = module.create(processing);
    add_runs(module, options, runs);
  };
  for (const std::string& name : options.backends) on_backend(name, [&] { add(name); });
  if (!options.backends.empty()) return runs;
  for (const std::string& name : known_backends()) {
    try {
      if (name != kReference) add(name);
    } catch (const BackendUnavailable& error) {
      not_run.push_back({{"backend", name}, {"reason", error.what()}});
    }
  }
  if (runs.empty()) throw BackendUnavailable("no back end but the reference can run here");
  return runs;
}

std::string replay_command(const Options& o, const Run& run) {
  std::vector<std::string> words{o.program, "verify"};
  if (!o.input.empty()) words.push_back(o.input.starts_with('-') ? "./" + o.input : o.input);
  const auto add = [&words](const char* option, const std::string& value) {
    if (!value.empty()) words.insert(words.end(), {option, value});
  };
  const auto text_of = [](const auto& number) { return number ? std::to_string(*number) : ""; };
  add("--preset", o.preset);
  add("--tracks", text_of(o.tracks));
  add("--orbits", text_of(o.orbits));
  add("--seed", text_of(o.seed));
  add("--backend", run.module.name());
  add("--tolerance", o.tolerance);
  add("--calibration", o.calibration);
  add("--config", o.config);
  add("--threads", text_of(o.threads));
  for (const std::string& overrides : o.overrides) add("--set", overrides);
  if (run.module.emulated()) {
    add("--set", fmt::format("processing.warpSize={};processing.scheduleSeed={}",
                             run.processing.warp_size, run.processing.schedule_seed));
  }
  for (std::string& word : words) word = shell_word(word);
  return fmt::format("{}", fmt::join(words, " "));
}

Verdict check_run(const harness::Verifier& verifier, const Run& run, const Options& options,
                  Report& report) {
  const std::unique_ptr<Backend> backend = run.module.create(run.processing);
  const std::string title = fmt::format("{} ({})", run.module.name(), backend->device());
  report.say("\n{}", title);
  const harness::Verification result = verifier.check(*backend);
  if (result.verdict() == Verdict::kSkipped) {
    throw BackendUnavailable(
        fmt::format("back end {} has no stage that this input needs", run.module.name()));
  }

  const std::size_t width = options.tolerance.empty() ? 11 : 18;
  report.say("  {:<15}{:<{}}{:<{}}records compared", "stage", "isolated", width, "chained", width);
  for (std::size_t i = 0; i < result.isolated.size(); ++i) {
    report.say("  {:<15}{:<{}}{:<{}}{}", result.isolated[i].name,
               name_of(result.isolated[i].verdict), width, name_of(result.chained[i].verdict),
               width, records_text(result.isolated[i]));
  }
  const std::string replay = replay_command(options, run);
  if (is_finding(result.verdict())) {
    const bool isolated = is_finding(verdict_of(result.isolated));
    report.print(fmt::format(
        "\nFirst disagreement of {}, {}:\n{}\nReplay: {}", title, isolated ? "isolated" : "chained",
        finding_text(isolated ? result.isolated : result.chained, "reference", "back end"),
        replay));
  }
  report.json()["runs"].push_back({{"backend", run.module.name()},
                                   {"device", backend->device()},
                                   {"emulated", run.module.emulated()},
                                   {"verdict", name_of(result.verdict())},
                                   {"replay", replay},
                                   {"isolated", to_json(result.isolated)},
                                   {"chained", to_json(result.chained)}});
  return result.verdict();
}

ExitStatus conclude(Verdict verdict, Report& report) {
  report.json()["verdict"] = name_of(verdict);
  if (is_finding(verdict)) {
    report.print("\nFAILED: the results disagree");
    return report.finish(kFinding);
  }
  report.say("\nPASSED: all that was compared is {}",
             verdict == Verdict::kIdentical ? "bit-identical" : "within the tolerance");
  return report.finish();
}

}  // namespace

ExitStatus verify(const Options& options) {
  Report report("verify", options);
  ProcessingSettings processing = with_options({}, options).processing;
  allow_threads(processing);
  const harness::Tolerance tolerance = tolerance_of(options);
  Json not_run = Json::array();
  const std::vector<Run> runs = plan_runs(options, not_run);

  processing.simd = SimdTarget::kAuto;  // So that `--backend cpu` can check another target.
  const auto reference =
      on_backend(kReference, [&] { return load_backend(kReference).create(processing); });
  const Frame input = input_frame(options);
  const SimSettings& sim = input.conditions.settings.sim;
  const std::string source = options.input.empty() ? fmt::format("{} simulated particles, seed {}",
                                                                 grouped(sim.tracks), sim.seed)
                                                   : options.input;
  const auto verifier =
      in_context(source, [&] { return harness::Verifier(*reference, input, tolerance); });
  report.say("input      {}: {}", source,
             input.digits ? grouped(input.digits->host().size()) + " digits" : "clusters");
  report.say("reference  {} ({})", kReference, reference->device());
  report.json()["input"] = source;

  Verdict worst = Verdict::kSkipped;
  for (const Run& run : runs) worst = std::max(worst, check_run(verifier, run, options, report));
  if (!not_run.empty()) report.say("");
  for (const Json& entry : not_run) {
    report.say("{} not run: {}", entry["backend"].get<std::string>(),
               entry["reason"].get<std::string>());
  }
  report.json()["not_run"] = not_run;
  return conclude(worst, report);
}

ExitStatus compare(const Options& options) {
  Report report("compare", options);
  const harness::Tolerance tolerance = tolerance_of(options);
  const Frame a = io::read_frame(options.input);
  const Frame b = io::read_frame(options.second_input);
  const auto results = in_context(options.input + " and " + options.second_input,
                                  [&] { return harness::compare_frames(a, b, tolerance); });
  for (const harness::Comparison& result : results) {
    report.say("{:<15}{:<18}{}", result.name, name_of(result.verdict), records_text(result));
  }
  if (is_finding(verdict_of(results)))
    report.print("\nFirst disagreement:\n" + finding_text(results, "A", "B"));
  report.json()["stages"] = to_json(results);
  return conclude(verdict_of(results), report);
}

}  // namespace driftlock::cli
