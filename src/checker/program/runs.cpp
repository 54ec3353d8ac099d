#include "src/checker/program/runs.hpp"

#include "src/checker/program/outputs.hpp"
#include "src/report/command_line.hpp"

namespace driftlock::checker {
namespace {

/// Outputs are compared whole, but of a long one only the beginning and the end are reported.
std::string shortened(const std::string& output) {
  constexpr std::size_t kEndBytes = std::size_t{32} << 10;
  if (output.size() <= 2 * kEndBytes) return output;
  return fmt::format("{}\n[{} bytes are not shown]\n{}", output.substr(0, kEndBytes),
                     grouped(output.size() - 2 * kEndBytes),
                     output.substr(output.size() - kEndBytes));
}

}  // namespace

Runs::Runs(const Request& request, report::Report& report)
    : request_(request), report_(report), suppressions_(request.suppressions) {}

void Runs::begin(const Target& target, bool is_further) {
  card_ = is_further || !request_.architectures.empty() ? target.architecture : "";
  if (is_further) clean_.clear();
}

bool Runs::run(const ProgramCall& call) {
  const ProgramRequest& request = call.request;
  ProgramOutcome outcome = run_program(call);
  const std::string replay = replay_of(
      {"--warp", std::to_string(request.warp_size), "--seed", std::to_string(request.seed)});
  std::size_t hazards = 0;
  for (const Hazard& hazard : outcome.hazards) hazards += add({hazard}, replay) ? 1 : 0;
  if (outcome.stopped && hazards == 0) {
    const Hazard failure{HazardKind::kProgramFailure,
                         "the program could not go on after a suppressed hazard"};
    if (add({failure}, replay)) ++hazards;
  }
  show_output(outcome);
  const std::string name = schedule_name(request) + (card_.empty() ? "" : ", " + card_);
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

void Runs::give_up(const Target& target, const std::string& cause) {
  const std::string& card = target.architecture;
  if (cause.find("#error") != std::string::npos) {
    report_.checklist().leave_out(suite(), card, card + ", which the source refuses with #error");
  } else {
    report_.checklist().cannot_check(
        suite(), card, fmt::format("the code for {} (--arch can leave it out): {}", card, cause));
  }
}

report::Result Runs::conclude() {
  const std::size_t open = report_.add_findings(findings_, suite(), suppressions_);
  if (launches_ == 0 && open == 0) {
    report_.checklist().cannot_check(
        suite(), "launches", "the program launched no kernel, so there was nothing to check");
  }
  report_.set_verdict(open == 0 ? "passed" : "failed");
  return report_.conclude("no hazard in the code that ran",
                          fmt::format("{} finding{}", open, open == 1 ? "" : "s"));
}

std::string Runs::replay_of(const std::vector<std::string>& schedule) const {
  const Request& r = request_;
  report::CommandLine command(r.program, "check");
  for (const std::string& file : r.files) command.add_file(file);
  command.add_each("-I", r.include_folders)
      .add_each("-D", r.definitions)
      .add_each("--link", r.libraries);
  command.add("--language", r.language).add("--std", r.standard).add("--compiler", r.compiler);
  command.add("--compile-commands", r.compile_commands).add_each("--target", r.cmake_targets);
  command.add("--stdin", r.input).add("--max-steps", r.max_steps).add("--timeout", r.timeout);
  command.add("--suppressions", r.suppressions).add_words(schedule);
  if (!card_.empty()) command.add_words({"--arch", card_});
  if (!r.arguments.empty()) command.add_words({"--"}).add_words(r.arguments);
  return command.text();
}

bool Runs::add(report::Finding finding, const std::string& replay) {
  const bool suppressed = suppressions_.silences(finding.hazard);
  finding.replay = replay;
  finding.suppressed = suppressed;
  if (finding.origin.file.empty()) finding.origin.file = suite();
  merge(findings_, std::move(finding));
  return !suppressed;
}

void Runs::show_output(const ProgramOutcome& outcome) {
  const bool first_failure = outcome.failed && !std::exchange(shown_failure_, true);
  if (std::exchange(shown_output_, true) && !first_failure) return;
  std::string text = shortened(outcome.outputs[0].content) + shortened(outcome.outputs[1].content);
  if (text.ends_with('\n')) text.pop_back();
  if (text.empty()) return;
  if (first_failure) {
    report_.print(text + '\n');
  } else {
    report_.say("{}\n", text);
  }
}

void Runs::compare_with_earlier(const ProgramOutcome& outcome) {
  if (clean_.empty() || outputs_differ_) return;
  const ProgramRequest& now = outcome.call.request;
  const auto same_width = std::find_if(
      clean_.begin(), clean_.end(),
      [&](const ProgramOutcome& each) { return each.call.request.warp_size == now.warp_size; });
  const ProgramOutcome& earlier = same_width != clean_.end() ? *same_width : clean_.front();
  const std::optional<report::Finding> finding = compare_outputs(earlier, outcome);
  if (!finding) return;
  outputs_differ_ = true;
  const auto [first, last] = std::minmax(earlier.call.request.seed, now.seed);
  std::vector<std::string> schedule{"--seed", std::to_string(first), "--schedules",
                                    std::to_string(last - first + 1)};
  if (same_width != clean_.end()) {
    schedule.insert(schedule.end(), {"--warp", std::to_string(now.warp_size)});
  } else {
    schedule.insert(schedule.end(), {"--warp", "32", "--warp", "64"});
  }
  add(*finding, replay_of(schedule));
}

}  // namespace driftlock::checker
