#pragma once

// From a failed run of `verify` to a small file that fails in the same way.

#include "src/report/report.hpp"
#include "src/verify/plan.hpp"

namespace driftlock::verify {

/// What a smaller input must still show.
struct Failure {
  Trial trial;
  /// Without a hazard, a stage's verdict.
  std::optional<Hazard> hazard;
  Comparison comparison;
  bool timed_out = false;

  [[nodiscard]] bool shows_in(const PartResult& result,
                              const report::Suppressions& suppressions) const;
};

/// The first hazard that is not suppressed, or else the first disagreement.
std::optional<Failure> first_failure(const std::vector<PartResult>& results,
                                     const report::Suppressions& suppressions);

/// Shrinks the verifier's input, saves it, and reports the file and the command that replays it.
void save_fixture(const Verifier& verifier, const Run& run, const Failure& failure,
                  const report::Suppressions& suppressions, const Request& request,
                  report::Report& report);

}  // namespace driftlock::verify
