// The compare command.

#include <driftlock/cli/findings.hpp>
#include <driftlock/cli/progress.hpp>
#include <driftlock/cli/setup.hpp>

namespace driftlock::cli {

ExitStatus compare(const Options& options) {
  Report report("compare", options);
  const harness::Tolerance tolerance = tolerance_of(options);
  Frame a = open_decoded(options.input);
  Frame b = open_decoded(options.second_input);
  const auto results = in_context(options.input + " and " + options.second_input, [&] {
    return harness::compare_frames(std::move(a), std::move(b), tolerance,
                                   progress_bar(options, "comparing"));
  });
  for (const harness::Comparison& result : results) {
    report.say("{:<15}{:<18}{}", result.name, name_of(result.verdict), records_text(result));
  }
  if (is_finding(verdict_of(results)))
    report.print("\nFirst disagreement:\n" + finding_text(results, "A", "B"));
  report.json()["stages"] = to_json(results);
  return conclude(verdict_of(results), 0, report);
}

}  // namespace driftlock::cli
