#include "src/verify/supervision.hpp"

#include <driftlock/base/errors.hpp>
#include <driftlock/harness/modules.hpp>
#include "src/base/child.hpp"
#include "src/base/hazard_json.hpp"
#include "src/harness/stand_in.hpp"
#include "src/verify/compare/neighbourhood_json.hpp"
#include "src/verify/contract/module_codec.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <csignal>
#include <sstream>
#include <utility>

namespace driftlock::verify {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Difference, record, address, field, value_a, value_b, ulps,
                                   is_real)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Decisions, borderline, changed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableComparison, table, records, differing, allowed_share, first,
                                   decisions, excused)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Figure, table, name, kind, reference, own, records, margin,
                                   budget)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Comparison, name, verdict, tables, note, neighbourhood, cause,
                                   is_empty, substage, sides, way_of_failing, figures, left_out)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Probe, device, emulated, checked, takes_any_warp_size, stages,
                                   origin, twin, why_no_twin, libraries, has_codec, substages,
                                   takes_any_detector)

namespace {

/// A child tells its parent one JSON object a line.
void send(int descriptor, const nlohmann::json& message) {
  write_all(descriptor,
            message.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
}

/// All that it said, with later values over earlier ones.
nlohmann::json received(const ChildResult& result) {
  nlohmann::json all = nlohmann::json::object();
  std::istringstream lines(result.output);
  for (std::string line; std::getline(lines, line);) {
    if (const nlohmann::json message = nlohmann::json::parse(line, nullptr, false);
        message.is_object())
      all.update(message);
  }
  return all;
}

std::string failure_of(const ChildResult& result) {
  return "the back end " + (result.failure.empty() ? "ended its process" : result.failure);
}

/// In a child: passes each hazard of the emulator on to the parent as it is found.
void forward_hazards(int parent, const Supervision& supervision) {
  void* const emulator = dlopen("libdriftlock-emulator.so", RTLD_NOW | RTLD_NOLOAD);
  if (emulator == nullptr) return;
  static std::function<void(const Hazard&)> forward;
  forward = [parent, supervision, count = 0, is_doomed = false](const Hazard& hazard) mutable {
    send(parent, {{"hazard " + std::to_string(count++), hazard}});
    if (is_doomed || !supervision.is_suppressed || supervision.is_suppressed(hazard)) return;
    is_doomed = true;
    send(parent, {{"doomed", true}});
    std::signal(SIGALRM, [](int /*signal*/) { _exit(0); });
    alarm(static_cast<unsigned>(std::ceil(supervision.timeout_seconds / 10)));
  };
  using Listener = void (*)(const Hazard&);
  *static_cast<Listener*>(dlsym(emulator, "driftlock_hazard_listener")) = [](const Hazard& hazard) {
    forward(hazard);
  };
}

/// `verdict` is that of the stage in which the trial ended.
PartResult ended_in(Stage last, Verdict verdict, const std::string& cause, const Verifier& verifier,
                    const Trial& trial) {
  PartResult result{trial};
  for (const Stage stage : trial.part ? std::vector{*trial.part} : verifier.stages()) {
    result.comparisons.push_back({std::string(name_of(stage)),
                                  stage == last ? verdict : Verdict::kSkipped,
                                  {},
                                  stage == last ? cause : "the chain ended in another stage"});
  }
  return result;
}

PartResult check_program(const Verifier& verifier, const Trial& trial,
                         const std::vector<ProcessingSettings>& schedules,
                         const Supervision& supervision) {
  Sightings seen;
  Comparison comparison = verifier.check_isolated(
      *trial.part, schedules,
      [&](const std::vector<Stage>& /*its own*/, const Frame& input,
          const ProcessingSettings& /*schedule*/) {
        return trial.program->run(input, {supervision.timeout_seconds, supervision.on_wait},
                                  verifier.make_reference(), seen);
      });
  comparison.left_out.insert(comparison.left_out.end(), seen.left_out.begin(), seen.left_out.end());
  return {trial,
          {comparison},
          seen.hazards,
          seen.timed_out,
          seen.was_cut_short || seen.timed_out ? "" : trial.program->device(schedules.front()),
          seen.launches > 0};
}

PartResult check_codec(const Verifier& verifier, const Trial& trial,
                       const std::vector<ProcessingSettings>& schedules, bool in_process) {
  ModuleCodec codec(trial.module, in_process);
  const Comparison comparison = verifier.check_isolated(
      *trial.part, schedules,
      [&](const std::vector<Stage>& /*compression*/, const Frame& input,
          const ProcessingSettings& schedule) { return codec.round_trip(input, schedule); });
  return {trial, {comparison}, codec.hazards(), false, codec.device()};
}

PartResult check_part(const Verifier& verifier, const Trial& trial,
                      const std::vector<ProcessingSettings>& schedules,
                      const Supervision& supervision, const std::function<void(Stage)>& on_stage) {
  if (trial.program) return check_program(verifier, trial, schedules, supervision);
  if (trial.is_of_codec) return check_codec(verifier, trial, schedules, supervision.in_process);
  const Stage first = trial.part.value_or(verifier.stages().front());
  try {
    // One for each schedule so far. Their products are read only later.
    std::vector<std::unique_ptr<Backend>> candidates;
    candidates.push_back(harness::Module(trial.module).create(schedules.front()));
    if (on_stage) on_stage(first);
    bool is_first = true;
    const auto attempt = [&](const std::vector<Stage>& stages, const Frame& input,
                             const ProcessingSettings& schedule) {
      if (!std::exchange(is_first, false))
        candidates.push_back(harness::Module(trial.module).create(schedule));
      return answer_of(*candidates.back(), stages, input);
    };
    PartResult result{trial, trial.part
                                 ? std::vector{verifier.check_isolated(first, schedules, attempt)}
                                 : verifier.check_chained(*candidates[0], on_stage)};
    for (const std::unique_ptr<Backend>& candidate : candidates)
      std::ranges::copy(candidate->hazards(), std::back_inserter(result.hazards));
    result.device = candidates[0]->device();
    return result;
  } catch (const BackendUnavailable& error) {
    return ended_in(first, Verdict::kUnchecked, error.what(), verifier, trial);
  } catch (const std::exception& error) {
    return ended_in(first, Verdict::kFailed, error.what(), verifier, trial);
  }
}

PartResult result_of(const ChildResult& child, const Verifier& verifier, const Trial& trial) {
  const nlohmann::json said = received(child);
  if (!child.failure.empty() || !said.contains("comparisons")) {
    const Stage stage = said.value("stage", trial.part.value_or(verifier.stages().front()));
    PartResult result =
        said.contains("doomed") && child.failure.empty()
            ? ended_in(stage, Verdict::kSkipped, "it was ended after a hazard", verifier, trial)
            : ended_in(stage, Verdict::kFailed, failure_of(child), verifier, trial);
    result.timed_out = child.timed_out;
    for (int i = 0; said.contains("hazard " + std::to_string(i)); ++i)
      result.hazards.push_back(said["hazard " + std::to_string(i)].get<Hazard>());
    return result;
  }
  return {trial, said["comparisons"], said["hazards"].get<std::vector<Hazard>>(), false,
          said["device"]};
}

Probe probe_here(const std::string& name, const ProcessingSettings& processing) {
  const std::vector<std::string> before = harness::loaded_libraries();
  const harness::Module module(name);
  const std::unique_ptr<Backend> backend = module.create(processing);
  Probe probe{backend->device(),
              module.emulated(),
              module.checked(),
              module.takes_any_warp_size(),
              harness::stages_of(*backend),
              module.origin()};
  try {
    if (module.emulated() && !module.checked()) probe.twin = module.twin().name();
  } catch (const BackendUnavailable& error) {
    probe.why_no_twin = error.what();
  }
  probe.substages = backend->own_substages();
  probe.takes_any_detector = backend->takes_any_detector();
  probe.has_codec = backend->own_codec() != nullptr;
  probe.libraries = harness::loaded_libraries();
  std::erase_if(probe.libraries,
                [&](const std::string& path) { return std::ranges::count(before, path) > 0; });
  return probe;
}

}  // namespace

WaitListener telling_of_long_waits(const std::string& who, report::Report& report) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::seconds kFirstWait(10), kLaterWaits(30);
  // The copies of the listener share it.
  const auto due = std::make_shared<std::chrono::seconds>(kFirstWait);
  return [who, &report, due, kLaterWaits, start = Clock::now()](std::string_view output) {
    if (Clock::now() - start < *due) return;
    report.say("  {} is still at work after {} s{}", who, due->count(),
               trim(output).empty() ? "" : ": " + last_words(output));
    *due += kLaterWaits;
  };
}

std::vector<PartResult> check_parts(const Verifier& verifier, const std::vector<Trial>& trials,
                                    const std::vector<ProcessingSettings>& schedules,
                                    const Supervision& supervision) {
  const Verifier own = verifier.under(schedules.front());
  std::vector<PartResult> results;
  std::vector<ChildJob> jobs;
  for (const Trial& trial : trials) {
    if (supervision.in_process || trial.program) {
      results.push_back(check_part(own, trial, schedules, supervision, {}));
      continue;
    }
    const auto work = [&](int parent) {
      bool has_begun = false;
      const PartResult result = check_part(own, trial, schedules, supervision, [&](Stage stage) {
        if (!std::exchange(has_begun, true)) forward_hazards(parent, supervision);
        send(parent, {{"stage", stage}});
      });
      send(parent, {{"comparisons", result.comparisons},
                    {"hazards", result.hazards},
                    {"device", result.device}});
    };
    jobs.push_back(
        {.work = work,
         .timeout_seconds = supervision.timeout_seconds * static_cast<double>(schedules.size()),
         .on_wait = supervision.on_wait});
  }
  for (const ChildResult& child : run_children(jobs, supervision.processes))
    results.push_back(result_of(child, own, trials[results.size()]));
  return results;
}

Probe probe(const std::string& backend, const ProcessingSettings& processing,
            const Supervision& supervision) {
  if (supervision.in_process) return probe_here(backend, processing);
  const auto work = [&](int parent) {
    try {
      send(parent, {{"probe", probe_here(backend, processing)}});
    } catch (const BackendAbsent& error) {
      send(parent, {{"absent", error.what()}});
    } catch (const BackendUnavailable& error) {
      send(parent, {{"unavailable", error.what()}});
    } catch (const InputError& error) {
      send(parent, {{"bad input", error.what()}});
    } catch (const std::exception& error) {
      send(parent, {{"fault", error.what()}});
    }
  };
  const ChildResult child = run_children({{work, supervision.timeout_seconds}}, 1)[0];
  const nlohmann::json said = received(child);
  if (said.contains("probe")) return said["probe"];
  if (said.contains("absent")) throw BackendAbsent(said["absent"].get<std::string>());
  if (said.contains("unavailable"))
    throw BackendUnavailable(said["unavailable"].get<std::string>());
  if (said.contains("bad input")) throw InputError(said["bad input"].get<std::string>());
  throw DeviceFault(said.value("fault", failure_of(child)) + " as it started");
}

}  // namespace driftlock::verify
