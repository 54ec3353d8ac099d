// The compare command.

#include <driftlock/cli/findings.hpp>
#include <driftlock/cli/setup.hpp>

namespace driftlock::cli {

ExitStatus compare(const Options& options) {
  Report report("compare", options);
  const harness::Tolerance tolerance = tolerance_of(options);
  const Frame a = read_with_columns(options.input);
  const Frame b = read_with_columns(options.second_input);
  const auto results = in_context(options.input + " and " + options.second_input,
                                  [&] { return harness::compare_frames(a, b, tolerance); });
  for (const harness::Comparison& result : results) {
    report.say("{:<15}{:<18}{}", result.name, name_of(result.verdict), records_text(result));
  }
  if (is_finding(verdict_of(results)))
    report.print("\nFirst disagreement:\n" + finding_text(results, "A", "B"));
  report.json()["stages"] = to_json(results);
  return conclude(verdict_of(results), 0, report);
}

}  // namespace driftlock::cli
