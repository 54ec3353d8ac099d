#pragma once

#include <driftlock/checker/check.hpp>
#include "src/checker/program/sweep.hpp"
#include "src/checker/program/targets.hpp"
#include "src/report/report.hpp"

namespace driftlock::checker {

/// The runs of one program, for each card and schedule, and the verdict on all of them.
class Runs {
 public:
  /// Both must outlive this object. Throws InputError if the suppressions cannot be read.
  Runs(const Request& request, report::Report& report);

  /// The runs that follow are for this card. `is_further` says that the source takes other branches
  /// for it than for the first card of its width, so that its output may differ too.
  void begin(const Target& target, bool is_further);
  /// Returns false if there is no point in trying further schedules.
  bool run(const ProgramCall& call);
  /// Records that the branch which the source takes for this card cannot be run.
  void give_up(const Target& target, const std::string& cause);

  report::Result conclude();

 private:
  [[nodiscard]] const std::string& suite() const { return request_.files.front(); }
  /// The command that repeats the runs which the options in `schedule` pick.
  [[nodiscard]] std::string replay_of(const std::vector<std::string>& schedule) const;
  /// Returns whether it counts, which a suppressed finding does not.
  bool add(report::Finding finding, const std::string& replay);
  /// Shows that of the first run, and that of the first run that fails.
  void show_output(const ProgramOutcome& outcome);
  /// Compares with the first seed at the same width, or else with the same seed at the other width.
  void compare_with_earlier(const ProgramOutcome& outcome);

  const Request& request_;
  report::Report& report_;
  report::Suppressions suppressions_;
  std::vector<report::Finding> findings_;
  std::vector<ProgramOutcome> clean_;  // The first run of each width that had no finding.
  std::string card_;                   // Empty unless it matters.
  std::uint64_t launches_ = 0;
  bool shown_output_ = false, shown_failure_ = false, outputs_differ_ = false;
};

}  // namespace driftlock::checker
