// The verify command.

#include <driftlock/cli/verify.hpp>

#include <driftlock/cli/findings.hpp>
#include <driftlock/cli/fixture.hpp>
#include <driftlock/cli/progress.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/harness/neighbourhood_json.hpp>
#include <driftlock/harness/shrink.hpp>
#include <driftlock/harness/wedges.hpp>
#include <driftlock/io/frame_file.hpp>
#include <driftlock/simulator/simulator.hpp>

#include <algorithm>
#include <set>

namespace driftlock::cli {
namespace {

using harness::Comparison;
using harness::PartResult;
using harness::TestCase;
using harness::Verdict;

bool has_labels(const Product<Digits>& digits) {
  return digits_of_sectors(digits, 0, 0).labels.present();
}

/// Truth labels are verified too, unless the input has none or the options turn them off.
Frame input_frame(const Options& options) {
  if (options.input.empty()) {
    show_progress(options, "simulating", 0, 1);
    Frame frame = simulator::simulate_on_demand(verified_settings(options));
    frame.truth.reset();
    const RunSettings as_simulated = frame.conditions.settings.run;
    configure(frame, options);
    frame.conditions.settings.run = as_simulated;
    return frame;
  }
  Frame frame = io::open_frame(options.input, {.truth = false});
  frame.conditions.settings.cluster.labels = frame.digits && has_labels(*frame.digits);
  configure(frame, options);
  if (frame.pages) {  // All wedges need the same last time bin.
    Frame unpacked = frame;
    unpack_when_needed(unpacked, options.input);
    frame.conditions = unpacked.conditions;
  }
  if (!frame.digits && !frame.pages)
    return {.conditions = frame.conditions, .clusters = frame.clusters};
  return {.conditions = frame.conditions, .digits = frame.digits, .pages = frame.pages};
}

std::string simulation_name(const SimSettings& sim) {
  return fmt::format("{}, seed {}{}",
                     sim.multiplicity[0] > 0 ? "simulated collisions"
                                             : grouped(sim.tracks) + " simulated particles",
                     sim.seed, sim.frame > 0 ? fmt::format(", frame {}", sim.frame) : "");
}

/// The isolated stages in order, and then the chain.
std::vector<PartResult> check_all_parts(const harness::Verifier& verifier, const Run& run,
                                        const harness::Supervision& supervision) {
  std::vector<harness::Part> parts{std::nullopt};  // The longest starts first.
  parts.insert(parts.end(), verifier.stages().begin(), verifier.stages().end());
  std::vector<PartResult> results =
      check_parts(verifier.under(run.processing), run.factory(), parts, supervision);
  std::rotate(results.begin(), results.begin() + 1, results.end());
  return results;
}

harness::Probe probe_of(const Run& run, const Options& options) {
  try {
    return on_backend(run.backend, [&] {
      return probe(run.module, run.processing, supervision_of(options, 0, false));
    });
  } catch (const DeviceFault& error) {
    return {error.what()};
  }
}

TestCase test_case_of(const Comparison& comparison, const char* mode, const std::string& suite,
                      const std::string& replay) {
  TestCase each{suite, fmt::format("{}, {}", comparison.name, mode)};
  if (comparison.verdict == Verdict::kSkipped)
    each = {suite, each.name, TestCase::Outcome::kSkipped, comparison.note};
  if (!is_finding(comparison.verdict)) return each;
  const std::string text = finding_text({comparison}, "reference", "back end");
  return {suite,
          each.name,
          TestCase::Outcome::kFailed,
          text.substr(0, text.find('\n')),
          text + "\nReplay: " + replay,
          comparison.verdict == Verdict::kFailed ? "stage-failure" : "disagreement"};
}

/// For each stage its neighbourhood, or null.
Json neighbourhoods_of(const std::vector<Comparison>& comparisons) {
  Json list = Json::array();
  for (const Comparison& each : comparisons)
    list.push_back(Json(nlohmann::json(each.neighbourhood)));
  return list;
}

/// The runs of one command, and what they add up to.
class Runs {
 public:
  using Verifier = std::shared_ptr<const harness::Verifier>;

  Runs(const harness::Suppressions& suppressions, const Options& options, std::size_t planned,
       Report& report)
      : runs_planned_(planned), suppressions_(suppressions), options_(options), report_(report) {}

  /// `wedge` is empty for a whole frame.
  void add(const Verifier& verifier, const Run& run, const std::string& wedge) {
    if (hung_.contains(run.backend)) {
      return skip(run.backend, fmt::format("schedule {} was left out after a hang",
                                           run.processing.schedule_seed));
    }
    const harness::Probe probe = probe_of(run, options_);
    const std::string title =
        fmt::format("{} ({}{}){}", run.backend, probe.device,
                    options_.schedules && run.backend != kReference
                        ? fmt::format(", blocks of {}", run.processing.block_size)
                        : "",
                    wedge.empty() ? "" : ", " + wedge);
    report_.say("\n{}", title);
    show_progress(options_, "verifying", runs_done_++, runs_planned_);
    const std::vector<PartResult> parts = on_backend(run.backend, [&] {
      return check_all_parts(
          *verifier, run, supervision_of(options_, work_of(verifier->expected()), probe.emulated));
    });
    harness::Verification result{{}, parts.back().comparisons};
    for (const PartResult& part : parts) {
      if (part.part) result.isolated.push_back(part.comparisons[0]);
      if (part.timed_out) hung_.insert(run.backend);
    }
    if (result.verdict() == Verdict::kSkipped) {
      std::string text = fmt::format("back end {} has no stage that this input needs", run.backend);
      for (const Comparison& each : result.isolated) {
        if (each.note.starts_with("declined")) text += fmt::format("; {} {}", each.name, each.note);
      }
      throw BackendUnavailable(text);
    }

    const std::string replay = replay_command(options_, run);
    show_stages(result, title, replay);
    const std::size_t hazards = add_hazards(parts, replay);
    show_hazard_count(probe, hazards, title);
    if (is_finding(result.verdict())) show_disagreement(result, title, replay);
    report_.json()["runs"].push_back({{"backend", run.backend},
                                      {"device", probe.device},
                                      {"emulated", probe.emulated},
                                      {"checked", probe.checked},
                                      {"block_size", run.processing.block_size},
                                      {"verdict", name_of(result.verdict())},
                                      {"hazards", probe.checked ? Json(hazards) : Json()},
                                      {"replay", replay},
                                      {"isolated", to_json(result.isolated)},
                                      {"chained", to_json(result.chained)}});
    if (!wedge.empty()) report_.json()["runs"].back()["wedge"] = wedge;
    neighbourhoods_.push_back({{"isolated", neighbourhoods_of(result.isolated)},
                               {"chained", neighbourhoods_of(result.chained)}});
    worst_ = std::max(worst_, result.verdict());
    if (const auto failure = first_failure(parts, suppressions_); failure && !first_)
      first_ = {verifier, run, *failure};
  }

  void skip(const std::string& backend, const std::string& reason) {
    report_.say("{}{} not run: {}", not_run_.empty() ? "\n" : "", backend, reason);
    report_.add_case({backend, "all stages", TestCase::Outcome::kSkipped, reason});
    not_run_.push_back({{"backend", backend}, {"reason", reason}});
  }

  ExitStatus finish() {
    report_.json()["not_run"] = not_run_;
    const std::size_t hazards = report_.add_findings(findings_, "hazards", suppressions_);
    if (first_)
      save_fixture(*first_->verifier, first_->run, first_->failure, suppressions_, options_,
                   report_);
    Json hazard_texts = Json::array();
    for (const harness::Finding& finding : findings_) hazard_texts.push_back(text_of(finding));
    report_.set_page(harness::Page::kVerify,
                     {{"neighbourhoods", neighbourhoods_}, {"hazards", hazard_texts}});
    return conclude(worst_, hazards, report_);
  }

 private:
  void show_stages(const harness::Verification& result, const std::string& title,
                   const std::string& replay) {
    const std::size_t width = options_.tolerance.empty() ? 11 : 18;
    report_.say("  {:<15}{:<{}}{:<{}}records compared", "stage", "isolated", width, "chained",
                width);
    for (std::size_t i = 0; i < result.isolated.size(); ++i) {
      report_.say("  {:<15}{:<{}}{:<{}}{}", result.isolated[i].name,
                  name_of(result.isolated[i].verdict), width, name_of(result.chained[i].verdict),
                  width, records_text(result.isolated[i]));
      report_.add_case(test_case_of(result.isolated[i], "isolated", title, replay));
      report_.add_case(test_case_of(result.chained[i], "chained", title, replay));
    }
  }

  void show_disagreement(const harness::Verification& result, const std::string& title,
                         const std::string& replay) {
    const bool isolated = is_finding(verdict_of(result.isolated));
    report_.print(fmt::format(
        "\nFirst disagreement of {}, {}:\n{}\nReplay: {}", title, isolated ? "isolated" : "chained",
        finding_text(isolated ? result.isolated : result.chained, "reference", "back end"),
        replay));
  }

  /// Returns how many of this run's are not suppressed.
  std::size_t add_hazards(const std::vector<PartResult>& parts, const std::string& replay) {
    std::vector<harness::Finding> own;
    for (const PartResult& part : parts) {
      for (const Hazard& hazard : part.hazards) {
        merge(own, {hazard, std::string(part.part ? name_of(*part.part) : "chained"), replay,
                    suppressions_.silences(hazard)});
      }
    }
    for (const harness::Finding& finding : own) merge(findings_, finding);
    return std::count_if(own.begin(), own.end(),
                         [](const harness::Finding& each) { return !each.suppressed; });
  }

  void show_hazard_count(const harness::Probe& probe, std::size_t hazards,
                         const std::string& title) {
    if (probe.checked) {
      report_.say("  {:<15}{}", "hazards", hazards == 0 ? "none" : std::to_string(hazards));
      if (hazards == 0) report_.add_case({title, "hazards"});
    } else if (probe.emulated) {
      const char* const reason = !options_.schedules ? "not checked: that takes --schedules N"
                                 : options_.unchecked
                                     ? "not checked"
                                     : "not checked: the module has no checked twin";
      const std::string line = fmt::format("  {:<15}{}", "hazards", reason);
      if (options_.schedules && !options_.unchecked) {
        report_.print(line);  // They were asked for.
      } else {
        report_.say("{}", line);
      }
      report_.add_case({title, "hazards", TestCase::Outcome::kSkipped, reason});
    }
  }

  struct FirstFailure {
    Verifier verifier;
    Run run;
    Failure failure;
  };

  std::size_t runs_planned_, runs_done_ = 0;
  const harness::Suppressions& suppressions_;
  const Options& options_;
  Report& report_;
  Verdict worst_ = Verdict::kSkipped;
  std::vector<harness::Finding> findings_;
  std::optional<FirstFailure> first_;
  std::set<std::string> hung_;
  Json not_run_ = Json::array();
  Json neighbourhoods_ = Json::array();  ///< Of each run.
};

}  // namespace

Settings verified_settings(const Options& options) {
  Settings preset = simulator::preset(options.preset.empty() ? "benchmark" : options.preset);
  if (options.preset.empty()) preset.sim.tracks = 500;
  preset.cluster.labels = true;
  return simulation_settings(preset, options);
}

ExitStatus verify_frame(const Options& options, Report& report) {
  if (options.shrink_seconds.value_or(0) < 0) throw InputError("--shrink must not be negative");
  ProcessingSettings processing = with_options({}, options).processing;
  allow_threads(processing);
  const harness::Tolerance tolerance = tolerance_of(options);
  const harness::Suppressions suppressions = suppressions_of(options);
  const Plan plan = plan_runs(options);

  processing.simd = SimdTarget::kAuto;  // So that `--backend cpu` can check another target.
  const harness::BackendFactory reference = Run{kReference, kReference, processing}.factory();
  const std::string reference_device =
      on_backend(kReference, [&] { return reference()->device(); });
  const Frame input = input_frame(options);
  const std::string source =
      options.input.empty() ? simulation_name(input.conditions.settings.sim) : options.input;
  report.json()["input"] = source;
  const std::vector<harness::Wedge> wedges = harness::wedges_of(input);
  if (wedges.size() > 1) {
    report.say(
        "The frame is verified in {} wedges, so no track is followed from one into the next.\n"
        "A higher processing.sliceDigits takes it whole, and more memory.\n",
        wedges.size());
  }
  report.say("reference  {} ({})", kReference, reference_device);

  Runs runs(suppressions, options, wedges.size() * plan.runs.size(), report);
  for (const harness::Wedge& wedge : wedges) {
    const std::string name = wedges.size() > 1 ? wedge.name() : "";
    const std::string place = name.empty() ? source : fmt::format("{}, {}", source, name);
    show_progress(options, "running the reference", &wedge - wedges.data(), wedges.size());
    const auto verifier = in_context(source, [&] {
      return std::make_shared<const harness::Verifier>(
          reference, name.empty() ? input : harness::frame_of(input, wedge), tolerance);
    });
    const Frame& expected = verifier->expected();
    report.say("{}input      {}: {}", name.empty() ? "" : "\n", place,
               expected.digits ? grouped(expected.digits->host().size()) + " digits" : "clusters");
    for (const Run& run : plan.runs) runs.add(verifier, run, name);
  }
  for (const auto& [backend, reason] : plan.not_run) runs.skip(backend, reason);
  return runs.finish();
}

ExitStatus verify(const Options& options) {
  refuse_lone_shard(options);
  if (!options.input.empty() && (!options.preset.empty() || options.tracks || options.orbits ||
                                 options.seed || options.frames)) {
    throw InputError(
        "--preset, --tracks, --orbits, --seed and --frames describe a simulation, not a given "
        "INPUT");
  }
  if (options.frames) return verify_campaign(options);
  if (!options.output.empty())
    throw InputError("--output is the folder of a campaign, so it needs --frames");
  Report report("verify", options);
  return verify_frame(options, report);
}

}  // namespace driftlock::cli
