#include "src/verify/fixture.hpp"

#include "src/harness/loading.hpp"
#include "src/reco/setup.hpp"
#include "src/verify/saved_input.hpp"
#include "src/verify/shrink.hpp"

#include <algorithm>

namespace driftlock::verify {
namespace {

namespace fs = std::filesystem;

/// With --schedules, and without.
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

}  // namespace

bool Failure::shows_in(const PartResult& result, const report::Suppressions& suppressions) const {
  if (hazard) {
    return std::any_of(result.hazards.begin(), result.hazards.end(), [&](const Hazard& other) {
      return is_akin(*hazard, other) && !suppressions.silences(other);
    });
  }
  return result.timed_out == timed_out &&
         std::any_of(result.comparisons.begin(), result.comparisons.end(),
                     [&](const Comparison& other) {
                       return other.name == comparison.name && other.verdict == comparison.verdict;
                     });
}

std::optional<Failure> first_failure(const std::vector<PartResult>& results,
                                     const report::Suppressions& suppressions) {
  for (const PartResult& result : results) {
    for (const Hazard& hazard : result.hazards) {
      if (!suppressions.silences(hazard)) return Failure{result.trial, hazard};
    }
  }
  for (const PartResult& result : results) {
    for (const Comparison& comparison : result.comparisons) {
      if (is_finding(comparison.verdict))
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
  const int seconds =
      request.shrink_seconds.value_or(request.schedules ? kLongShrinkSeconds : kShortShrinkSeconds);
  if (seconds == 0) return;
  const bool is_of_pages = failure.trial.part == Stage::kUnpacking;
  const char* const unit = input.digits ? "digits" : "clusters";
  if (!is_of_pages) report.say("\nShrinking the input for up to {} s", seconds);

  Supervision supervision = supervision_of(request, work_of(input), false);
  supervision.is_suppressed = [&](const Hazard& each) { return suppressions.silences(each); };
  const auto still_fails = [&](const Frame& frame) {
    if (failure.timed_out) {
      supervision.timeout_seconds =
          kLeastSecondsOfAHang + kSecondsOfAHangPerRecord * static_cast<double>(work_of(frame));
    }
    return failure.shows_in(
        check_parts(verifier.for_input(frame), {failure.trial}, run.processing, supervision)[0],
        suppressions);
  };
  const Shrunk shrunk = is_of_pages ? Shrunk{input} : shrink(input, still_fails, seconds);
  const std::size_t left = input_records(shrunk.frame);

  const std::string stem =
      fmt::format("{}-{}", fs::path(run.backend).stem().string(),
                  failure.trial.part ? name_of(*failure.trial.part) : "chained");
  try {
    const auto [path, settings] = save_input(
        shrunk.frame, request.fixtures.empty() ? kFailureFolder : request.fixtures, stem);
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
