#pragma once

// From a failed run of `verify` to a small file that fails in the same way.

#include <driftlock/cli/report.hpp>
#include <driftlock/cli/verify_plan.hpp>

namespace driftlock::cli {

/// What a smaller input must still show.
struct Failure {
  harness::Trial trial;
  /// Without a hazard, a stage's verdict.
  std::optional<Hazard> hazard;
  harness::Comparison comparison;
  bool timed_out = false;

  [[nodiscard]] bool shows_in(const harness::PartResult& result,
                              const harness::Suppressions& suppressions) const;
};

/// The first hazard that is not suppressed, or else the first disagreement.
std::optional<Failure> first_failure(const std::vector<harness::PartResult>& results,
                                     const harness::Suppressions& suppressions);

/// Shrinks the verifier's input, saves it, and reports the file and the command that replays it.
void save_fixture(const harness::Verifier& verifier, const Run& run, const Failure& failure,
                  const harness::Suppressions& suppressions, const Options& options,
                  Report& report);

}  // namespace driftlock::cli
