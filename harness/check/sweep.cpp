#include <driftlock/harness/check/sweep.hpp>

#include <driftlock/core/errors.hpp>
#include <driftlock/core/text.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace driftlock::harness {
namespace {

constexpr int kRepeats = 3;

using Lines = std::vector<std::string_view>;

std::string_view line_at(const Lines& lines, std::size_t i) {
  return i < lines.size() ? lines[i] : "(nothing)";
}

}  // namespace

std::string schedule_name(const ProgramRequest& request) {
  return fmt::format("seed {}, warps of {}", request.seed, request.warp_size);
}

ProgramOutcome run_program(const ProgramCall& call) {
  std::vector<std::string> words = call.arguments;
  words.insert(words.begin(), call.executable);
  std::filesystem::remove(call.request.report_path);
  ChildResult result =
      run_children({command_job(words, call.timeout_seconds,
                                {{ProgramRequest::kVariable, call.request.text()}}, call.input)},
                   1)[0];
  ProgramReport report = ProgramReport::read(call.request.report_path);
  if (!report.unsupported.empty()) throw InputError("unsupported feature: " + report.unsupported);
  if (!result.failure.empty() && !report.stopped) {
    report.hazards.push_back(
        {HazardKind::kProgramFailure,
         "the program " + result.failure + (result.timed_out ? "; --timeout allows more" : "")});
  }
  return {call,
          std::move(result.output),
          std::move(result.errors),
          report.launches,
          std::move(report.hazards),
          report.stopped || result.timed_out,
          !result.failure.empty()};
}

std::optional<Hazard> compare_outputs(const ProgramOutcome& a, const ProgramOutcome& b) {
  const Lines lines_a = split(a.output, '\n');
  const Lines lines_b = split(b.output, '\n');
  std::vector<std::size_t> differing;
  for (std::size_t i = 0; i < std::max(lines_a.size(), lines_b.size()); ++i) {
    if (line_at(lines_a, i) != line_at(lines_b, i)) differing.push_back(i);
  }
  for (int run = 0; run < 2 * kRepeats && !differing.empty(); ++run) {
    const std::string again = run_program(run % 2 == 0 ? a.call : b.call).output;
    const Lines lines = split(again, '\n');
    std::erase_if(differing, [&](std::size_t i) {
      return line_at(lines, i) != line_at(run % 2 == 0 ? lines_a : lines_b, i);
    });
  }
  if (differing.empty()) return std::nullopt;

  const std::size_t first = differing.front();
  const auto side = [&](const ProgramOutcome& outcome, const Lines& lines) {
    return HazardSide{quoted_excerpt(line_at(lines, first)) + " printed",
                      schedule_name(outcome.call.request)};
  };
  return Hazard{HazardKind::kScheduleDependentOutput,
                fmt::format("line {} of the output depends on the {}", first + 1,
                            a.call.request.seed == b.call.request.seed ? "warp width" : "schedule"),
                {side(a, lines_a), side(b, lines_b)}};
}

}  // namespace driftlock::harness
