#include "src/verify/fixture.hpp"

#include "src/harness/loading.hpp"
#include "src/reco/setup.hpp"
#include "src/verify/saved_input.hpp"
#include "src/verify/shrink.hpp"

#include <algorithm>

namespace driftlock::verify {
namespace {

namespace fs = std::filesystem;

/// With --schedules or a program, and without.
constexpr int kLongShrinkSeconds = 60, kShortShrinkSeconds = 10;
/// While a hang is shrunk, every trial that keeps it costs the whole limit.
constexpr double kLeastSecondsOfAHang = 1;
constexpr double kSecondsOfAHangPerRecord = 2e-5;

/// One fault often makes several findings, of which some need far fewer digits than others.
bool is_akin(const Hazard& a, const Hazard& b) {
  const std::vector<SourceLine> own = lines_of(a);
  const std::vector<SourceLine> other = lines_of(b);
  return a.kind == b.kind && a.buffer == b.buffer &&
         (own == other ||
          std::find_first_of(own.begin(), own.end(), other.begin(), other.end()) != own.end());
}

Shrunk shrink_input(const Verifier& verifier, const Run& run, const Failure& failure,
                    const report::Suppressions& suppressions, const Request& request, int seconds,
                    report::Report& report) {
  const Frame& input = verifier.expected();
  Supervision supervision = supervision_of(request, work_of(input), false);
  supervision.is_suppressed = [&](const Hazard& each) { return suppressions.silences(each); };
  // A program that is slow to start would seem to hang under a shorter limit, so it keeps its own.
  const bool shortens_limit = failure.timed_out && !failure.trial.program;
  if (failure.timed_out && !shortens_limit && supervision.timeout_seconds >= seconds) seconds = 0;
  if (seconds > 0) report.say("\nShrinking the input for up to {} s", seconds);

  std::size_t left = input_records(input);
  const WaitListener tell = telling_of_long_waits("shrinking", report);
  supervision.on_wait = [&](std::string_view /*output*/) {
    tell(fmt::format("{} {} are left", grouped(left), input.digits ? "digits" : "clusters"));
  };
  const auto still_fails = [&](const Frame& frame) {
    if (shortens_limit) {
      supervision.timeout_seconds =
          kLeastSecondsOfAHang + kSecondsOfAHangPerRecord * static_cast<double>(work_of(frame));
    }
    const bool fails = failure.shows_in(
        check_parts(verifier.for_input(frame), {failure.trial}, run.schedules(), supervision)[0],
        suppressions);
    if (fails) left = input_records(frame);
    return fails;
  };
  return shrink(input, still_fails, seconds);
}

}  // namespace

bool Failure::shows_in(const PartResult& result, const report::Suppressions& suppressions) const {
  if (hazard) {
    return std::any_of(result.hazards.begin(), result.hazards.end(), [&](const Hazard& other) {
      return is_akin(*hazard, other) && !suppressions.silences(other);
    });
  }
  return result.timed_out == timed_out &&
         std::any_of(
             result.comparisons.begin(), result.comparisons.end(), [&](const Comparison& other) {
               return other.name == comparison.name && other.verdict == comparison.verdict &&
                      other.way_of_failing == comparison.way_of_failing;
             });
}

std::optional<Failure> first_failure(const std::vector<PartResult>& results,
                                     const report::Suppressions& suppressions) {
  for (const PartResult& result : results) {
    for (const Hazard& hazard : result.hazards) {
      if (hazard.severity == Severity::kFault && !suppressions.silences(hazard))
        return Failure{result.trial, hazard};
    }
  }
  for (const PartResult& result : results) {
    for (const Comparison& comparison : result.comparisons) {
      // A figure is of the whole frame, and says nothing of a few digits.
      if (is_finding(comparison.verdict) && comparison.verdict != Verdict::kWorse)
        return Failure{result.trial, {}, comparison, result.timed_out};
    }
  }
  return std::nullopt;
}

void save_fixture(const Verifier& verifier, const Run& run, const Failure& failure,
                  const report::Suppressions& suppressions, const Request& request,
                  report::Report& report) {
  const Frame& input = verifier.expected();
  const std::size_t records = input_records(input);
  const int seconds = request.shrink_seconds.value_or(
      request.schedules || runs_programs(request) ? kLongShrinkSeconds : kShortShrinkSeconds);
  if (seconds == 0) return;
  const bool is_of_pages =
      failure.trial.part && verifier.run_as(*failure.trial.part).front() == Stage::kUnpacking;
  const char* const unit = input.digits ? "digits" : "clusters";
  const Shrunk shrunk =
      is_of_pages ? Shrunk{input}
                  : shrink_input(verifier, run, failure, suppressions, request, seconds, report);
  const std::size_t left = input_records(shrunk.frame);

  const std::string stem =
      fmt::format("{}-{}", fs::path(run.backend).stem().string(),
                  failure.trial.part ? name_of(*failure.trial.part) : "chained");
  try {
    const std::vector<Stage> asked = stages_asked_for(request);
    auto [path, settings] =
        save_input(shrunk.frame, request.fixtures.empty() ? kFailureFolder : request.fixtures, stem,
                   asked.empty() ? Stage::kDecompression : asked.back());
    // A program gets labels only if they are asked for.
    if (runs_programs(request) && input.conditions.settings.cluster.labels)
      settings += std::string(settings.empty() ? "" : ";") + "cluster.labels=true";
    const std::string replay = replay_command(request, run, path, settings);
    if (is_of_pages) {
      report.json()["saved"] = {{"fixture", path.string()}, {"replay", replay}};
      return report.print(fmt::format("\nSaved the pages: {}\nReplay: {}", path.string(), replay));
    }
    report.print(fmt::format("\nShrunk from {} to {} {} in {} trials{}: {}\nReplay: {}",
                             grouped(records), grouped(left), unit, shrunk.trials,
                             shrunk.minimal ? "" : ", when time ran out", path.string(), replay));
    report.json()["shrunk"] = {{"fixture", path.string()}, {"unit", unit},
                               {"from", records},          {"to", left},
                               {"trials", shrunk.trials},  {"minimal", shrunk.minimal},
                               {"replay", replay}};
  } catch (const std::exception& error) {
    // The finding matters more than its fixture.
    report.print(fmt::format("\nThe shrunk input of {} {} could not be saved: {}", grouped(left),
                             unit, error.what()));
  }
}

}  // namespace driftlock::verify
