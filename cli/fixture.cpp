#include <driftlock/cli/fixture.hpp>

#include <driftlock/cli/setup.hpp>
#include <driftlock/core/settings_text.hpp>
#include <driftlock/harness/shrink.hpp>
#include <driftlock/io/frame_file.hpp>

#include <algorithm>

namespace driftlock::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kDefaultShrinkSeconds = 60;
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

/// An earlier fixture is never replaced.
fs::path free_name(const fs::path& folder, const std::string& stem) {
  for (int number = 1;; ++number) {
    fs::path path = folder / fmt::format("{}-{}.h5", stem, number);
    if (!fs::exists(path)) return path;
  }
}

/// Returns the settings that the file does not hold.
std::string write_fixture(const Frame& frame, const fs::path& path) {
  fs::create_directories(path.parent_path());
  io::OutputFile file(path);
  io::write_frame(frame, file);
  file.commit();
  const Frame stored = io::read_frame(path);
  Settings base = stored.conditions.settings;
  base.cluster.labels = stored.digits && stored.digits->host().labels.present();
  Settings wanted = frame.conditions.settings;
  wanted.sim = base.sim;
  wanted.processing = base.processing;
  return overrides_between(base, wanted);
}

}  // namespace

bool Failure::shows_in(const harness::PartResult& result,
                       const harness::Suppressions& suppressions) const {
  if (hazard) {
    return std::any_of(result.hazards.begin(), result.hazards.end(), [&](const Hazard& other) {
      return is_akin(*hazard, other) && !suppressions.silences(other);
    });
  }
  return result.timed_out == timed_out &&
         std::any_of(result.comparisons.begin(), result.comparisons.end(),
                     [&](const harness::Comparison& other) {
                       return other.name == comparison.name && other.verdict == comparison.verdict;
                     });
}

std::optional<Failure> first_failure(const std::vector<harness::PartResult>& results,
                                     const harness::Suppressions& suppressions) {
  for (const harness::PartResult& result : results) {
    for (const Hazard& hazard : result.hazards) {
      if (!suppressions.silences(hazard)) return Failure{result.part, hazard};
    }
  }
  for (const harness::PartResult& result : results) {
    for (const harness::Comparison& comparison : result.comparisons) {
      if (is_finding(comparison.verdict))
        return Failure{result.part, {}, comparison, result.timed_out};
    }
  }
  return std::nullopt;
}

void save_fixture(const harness::Verifier& verifier, const Run& run, const Failure& failure,
                  const harness::Suppressions& suppressions, const Options& options,
                  Report& report) {
  const Frame& input = verifier.expected();
  const std::size_t records = harness::input_records(input);
  const int seconds =
      options.shrink_seconds.value_or(options.schedules ? kDefaultShrinkSeconds : 0);
  if (seconds == 0 || failure.part == Stage::kUnpacking) return;
  const char* const unit = input.digits ? "digits" : "clusters";
  report.say("\nShrinking the input for up to {} s", seconds);

  harness::Supervision supervision = supervision_of(options, work_of(input), false);
  const auto still_fails = [&](const Frame& frame) {
    if (failure.timed_out) {
      supervision.timeout_seconds =
          kLeastSecondsOfAHang + kSecondsOfAHangPerRecord * static_cast<double>(work_of(frame));
    }
    return failure.shows_in(check_parts(verifier.for_input(frame).under(run.processing),
                                        run.factory(), {failure.part}, supervision)[0],
                            suppressions);
  };
  const harness::Shrunk shrunk = harness::shrink(input, still_fails, seconds);
  const std::size_t left = harness::input_records(shrunk.frame);

  const std::string stem = fmt::format("{}-{}", fs::path(run.backend).stem().string(),
                                       failure.part ? name_of(*failure.part) : "chained");
  try {
    const fs::path path =
        free_name(options.fixtures.empty() ? kDefaultFixtureFolder : options.fixtures, stem);
    const std::string replay =
        replay_command(options, run, path, write_fixture(shrunk.frame, path));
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

}  // namespace driftlock::cli
