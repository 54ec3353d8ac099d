#pragma once

// The one rule behind every verdict: status 0 means that everything asked for was checked, and
// held. The exit status, the last line, JSON, JUnit and SARIF are all made from one Checklist.

#include <driftlock/base/hazard.hpp>

namespace driftlock {

enum ExitStatus { kSuccess = 0, kFinding = 1, kBadInput = 2, kUnchecked = 3 };

namespace report {

struct Check {
  enum class Outcome {
    kPassed,
    kFailed,
    /// The user did not ask for it, or the back end says that it is not for this input.
    kLeftOut,
    /// It was asked for, and could not be done.
    kUnchecked
  };

  std::string suite, name;
  Outcome outcome = Outcome::kPassed;
  /// Why it did not pass, in a line and in full.
  std::string message, details;
  /// For a failure that is no hazard: the rule under which SARIF lists it, and where.
  std::string rule;
  SourceLine place;
};

class Checklist {
 public:
  void add(Check check) { checks_.push_back(std::move(check)); }
  void pass(std::string suite, std::string name) { add({std::move(suite), std::move(name)}); }
  void leave_out(std::string suite, std::string name, std::string reason) {
    add({std::move(suite), std::move(name), Check::Outcome::kLeftOut, std::move(reason)});
  }
  void cannot_check(std::string suite, std::string name, std::string reason) {
    add({std::move(suite), std::move(name), Check::Outcome::kUnchecked, std::move(reason)});
  }

  [[nodiscard]] const std::vector<Check>& checks() const { return checks_; }
  [[nodiscard]] std::size_t count(Check::Outcome outcome) const;
  /// The messages of the checks with this outcome, in order and without repeats.
  [[nodiscard]] std::vector<std::string> reasons(Check::Outcome outcome) const;

  /// kFinding if a check has failed. Otherwise kUnchecked if one could not be done, or if none has
  /// passed.
  [[nodiscard]] ExitStatus status() const;

 private:
  std::vector<Check> checks_;
};

}  // namespace report
}  // namespace driftlock
