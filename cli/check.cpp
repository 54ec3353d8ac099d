// The check command: a user's CUDA or HIP program in the checked emulator.

#include <driftlock/cli/report.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/harness/check/compile_commands.hpp>
#include <driftlock/harness/check/outputs.hpp>
#include <driftlock/harness/command_line.hpp>

#include <fmt/format.h>

namespace driftlock::cli {
namespace {

using harness::Finding;
using harness::Language;
using harness::ProgramOutcome;

constexpr int kDefaultSchedules = 4;

/// Outputs are compared whole, but of a long one only the beginning and the end are reported.
std::string shortened(const std::string& output) {
  constexpr std::size_t kEndBytes = std::size_t{32} << 10;
  if (output.size() <= 2 * kEndBytes) return output;
  return fmt::format("{}\n[{} bytes are not shown]\n{}", output.substr(0, kEndBytes),
                     grouped(output.size() - 2 * kEndBytes),
                     output.substr(output.size() - kEndBytes));
}

harness::ProgramSources sources_of(const CheckOptions& o) {
  harness::ProgramSources sources{o.files, o.include_folders, o.definitions, o.libraries};
  sources.compiler = o.compiler;
  sources.standard = o.standard;
  if (!o.standard.empty() && (o.standard < "c++17" || o.standard > "c++2z")) {
    throw InputError("--std must be c++17 or later, such as c++20");
  }
  if (o.language.empty()) return sources;
  if (o.language != "cuda" && o.language != "hip")
    throw InputError("--language must be cuda or hip");
  sources.language = o.language == "hip" ? Language::kHip : Language::kCuda;
  return sources;
}

/// `schedule` is the options that pick the runs.
std::string replay_command(const Options& options, const std::vector<std::string>& schedule) {
  const CheckOptions& o = options.check;
  harness::CommandLine command(options.program, "check");
  for (const std::string& file : o.files) command.add_file(file);
  command.add_each("-I", o.include_folders)
      .add_each("-D", o.definitions)
      .add_each("--link", o.libraries);
  command.add("--language", o.language).add("--std", o.standard).add("--compiler", o.compiler);
  command.add("--compile-commands", o.compile_commands).add_each("--target", o.cmake_targets);
  command.add("--stdin", o.input).add("--max-steps", o.max_steps).add("--timeout", options.timeout);
  command.add("--suppressions", options.suppressions).add_words(schedule);
  if (!o.arguments.empty()) command.add_words({"--"}).add_words(o.arguments);
  return command.text();
}

class Sweep {
 public:
  Sweep(const Options& options, Report& report)
      : options_(options), report_(report), suppressions_(suppressions_of(options)) {}

  /// `is_further` says that the source takes other branches for this card than for the first of its
  /// width. Its output may then differ too.
  void begin(const harness::Target& target, bool is_further) {
    card_ = is_further || !options_.check.architectures.empty() ? target.architecture : "";
    if (is_further) clean_.clear();
  }

  /// Returns false if there is no point in going on.
  bool run(const harness::ProgramCall& call) {
    const ProgramRequest& request = call.request;
    ProgramOutcome outcome = run_program(call);
    const std::string replay = replay_of(
        {"--warp", std::to_string(request.warp_size), "--seed", std::to_string(request.seed)});
    std::size_t hazards = 0;
    for (const Hazard& hazard : outcome.hazards) hazards += add({hazard}, replay) ? 1 : 0;
    if (outcome.stopped && hazards == 0) {
      hazards += add({{HazardKind::kProgramFailure,
                       "the program could not go on after a suppressed hazard"}},
                     replay)
                     ? 1
                     : 0;
    }
    show_output(outcome);
    const std::string name = harness::schedule_name(request) + (card_.empty() ? "" : ", " + card_);
    report_.say("{}: {} launch{}, {} finding{}", name, outcome.launches,
                outcome.launches == 1 ? "" : "es", hazards == 0 ? "no" : std::to_string(hazards),
                hazards == 1 ? "" : "s");
    report_.json()["runs"].push_back({{"seed", request.seed},
                                      {"warp_size", request.warp_size},
                                      {"launches", outcome.launches},
                                      {"findings", hazards},
                                      {"output", shortened(outcome.outputs[0].content)},
                                      {"errors", shortened(outcome.outputs[1].content)},
                                      {"replay", replay}});
    if (!card_.empty()) report_.json()["runs"].back()["architecture"] = card_;
    if (hazards == 0 && outcome.launches > 0) report_.checklist().pass(suite(), name);
    launches_ += outcome.launches;

    // A hazard explains any difference.
    if (hazards == 0) compare_with_earlier(outcome);
    const bool stopped = outcome.stopped;
    const bool is_first_of_width =
        clean_.empty() || clean_.back().call.request.warp_size != request.warp_size;
    if (hazards == 0 && is_first_of_width) clean_.push_back(std::move(outcome));
    return !stopped;
  }

  ExitStatus conclude() {
    const std::size_t open = report_.add_findings(findings_, suite(), suppressions_);
    if (launches_ == 0 && open == 0) {
      report_.checklist().cannot_check(
          suite(), "launches", "the program launched no kernel, so there was nothing to check");
    }
    report_.set_verdict(open == 0 ? "passed" : "failed");
    return report_.conclude("no hazard in the code that ran",
                            fmt::format("{} finding{}", open, open == 1 ? "" : "s"));
  }

  /// The branch that the source takes for this card cannot be run.
  void give_up(const harness::Target& target, const std::string& cause) {
    const std::string& card = target.architecture;
    if (cause.find("#error") != std::string::npos) {
      report_.checklist().leave_out(suite(), card, card + ", which the source refuses with #error");
    } else {
      report_.checklist().cannot_check(
          suite(), card, fmt::format("the code for {} (--arch can leave it out): {}", card, cause));
    }
  }

 private:
  [[nodiscard]] std::string suite() const { return options_.check.files.front(); }

  [[nodiscard]] std::string replay_of(std::vector<std::string> schedule) const {
    if (!card_.empty()) schedule.insert(schedule.end(), {"--arch", card_});
    return replay_command(options_, schedule);
  }

  /// Returns whether it counts.
  bool add(Finding finding, const std::string& replay) {
    const bool suppressed = suppressions_.silences(finding.hazard);
    finding.replay = replay;
    finding.suppressed = suppressed;
    if (finding.origin.file.empty()) finding.origin.file = suite();
    merge(findings_, std::move(finding));
    return !suppressed;
  }

  /// That of the first run, and of the first that fails.
  void show_output(const ProgramOutcome& outcome) {
    const bool first_failure = outcome.failed && !std::exchange(shown_failure_, true);
    if (std::exchange(shown_output_, true) && !first_failure) return;
    std::string text =
        shortened(outcome.outputs[0].content) + shortened(outcome.outputs[1].content);
    if (text.ends_with('\n')) text.pop_back();
    if (!text.empty() && (first_failure || !options_.quiet)) report_.print(text + '\n');
  }

  /// With the first seed at the same width, or else with the same seed at the other width.
  void compare_with_earlier(const ProgramOutcome& outcome) {
    if (clean_.empty() || outputs_differ_) return;
    const ProgramRequest& now = outcome.call.request;
    const auto same_width = std::find_if(
        clean_.begin(), clean_.end(),
        [&](const ProgramOutcome& each) { return each.call.request.warp_size == now.warp_size; });
    const ProgramOutcome& earlier = same_width != clean_.end() ? *same_width : clean_.front();
    const std::optional<Finding> finding = compare_outputs(earlier, outcome);
    if (!finding) return;
    outputs_differ_ = true;
    const auto [first, last] = std::minmax(earlier.call.request.seed, now.seed);
    std::vector<std::string> schedule{"--seed", std::to_string(first), "--schedules",
                                      std::to_string(last - first + 1)};
    if (same_width != clean_.end())
      schedule.insert(schedule.end(), {"--warp", std::to_string(now.warp_size)});
    if (same_width == clean_.end())
      schedule.insert(schedule.end(), {"--warp", "32", "--warp", "64"});
    add(*finding, replay_of(schedule));
  }

  const Options& options_;
  Report& report_;
  harness::Suppressions suppressions_;
  std::vector<Finding> findings_;
  std::vector<ProgramOutcome> clean_;  // The first run of each width that had no finding.
  std::string card_;                   // Empty unless it matters.
  std::uint64_t launches_ = 0;
  bool shown_output_ = false, shown_failure_ = false, outputs_differ_ = false;
};

/// HIP may be built for NVIDIA's cards too, so those of a build that do not suit are passed over.
std::vector<std::string> cards_for(Language language, std::vector<std::string> cards,
                                   bool were_named) {
  std::erase_if(cards, [&](const std::string& card) {
    return !were_named && card.starts_with("gfx") != (language == Language::kHip);
  });
  for (std::string& card : cards) card = architecture_named(card, language);
  return cards;
}

std::vector<unsigned> widths_of(const CheckOptions& options) {
  std::vector<unsigned> widths;
  for (const std::string& width : options.warp_sizes) {
    if (width != "32" && width != "64") throw InputError("--warp must be 32 or 64");
    widths.push_back(width == "32" ? 32 : 64);
  }
  return widths;
}

}  // namespace

ExitStatus check(const Options& options) {
  const CheckOptions& o = options.check;
  Report report("check", options);
  std::vector<unsigned> widths = widths_of(o);
  if (!o.cmake_targets.empty() && o.compile_commands.empty())
    throw InputError("--target needs --compile-commands");
  if (o.max_steps == 0) throw InputError("--max-steps must be at least 1");
  if (!o.input.empty() && !std::filesystem::is_regular_file(o.input)) {
    throw InputError("--stdin: " + o.input + " is not a file, which each run could read anew");
  }
  const int schedules = schedules_of(options, options.seed ? 1 : kDefaultSchedules);
  harness::ProgramCall call;
  call.arguments = o.arguments;
  call.timeout_seconds = timeout_of(options, call.timeout_seconds);
  call.request.max_steps = o.max_steps.value_or(call.request.max_steps);
  if (!o.input.empty()) call.input = o.input;

  Sweep sweep(options, report);
  harness::ProgramSources sources = sources_of(o);
  std::vector<std::string> cards = o.architectures;
  if (!o.compile_commands.empty()) {
    const auto built_for = take_compile_commands(o.compile_commands, o.cmake_targets, sources);
    if (cards.empty()) cards = built_for;
  }
  harness::ProgramBuilder builder(sources, processes_of(with_options({}, options).processing));
  call.request.is_hip = builder.language() == Language::kHip;
  call.request.report_folder = builder.folder() / "reports";
  report.json()["language"] = call.request.is_hip ? "hip" : "cuda";
  if (widths.empty()) widths = call.request.is_hip ? std::vector{32U, 64U} : std::vector{32U};
  cards = cards_for(builder.language(), cards, !o.architectures.empty());

  unsigned last_width = 0;
  for (const harness::Target& target : targets_of(builder.language(), widths, cards)) {
    const bool is_further = std::exchange(last_width, target.warp_size) == target.warp_size;
    try {
      const auto executable = builder.build(target);
      if (!executable) continue;
      call.executable = *executable;
      call.request.warp_size = target.warp_size;
      call.request.capability = target.capability();
      sweep.begin(target, is_further);
      for (int schedule = 0; schedule < schedules; ++schedule) {
        call.request.seed = options.seed.value_or(1) + schedule;
        if (!sweep.run(call)) break;
      }
    } catch (const InputError& error) {
      if (!is_further) throw;
      sweep.give_up(target, error.what());
    }
  }
  return sweep.conclude();
}

}  // namespace driftlock::cli
