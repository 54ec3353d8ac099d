#include <driftlock/report/checklist.hpp>

#include <algorithm>
#include <set>

namespace driftlock::report {

std::size_t Checklist::count(Check::Outcome outcome) const {
  return std::ranges::count(checks_, outcome, &Check::outcome);
}

std::vector<std::string> Checklist::reasons(Check::Outcome outcome) const {
  std::vector<std::string> reasons;
  std::set<std::string_view> seen;
  for (const Check& check : checks_) {
    if (check.outcome == outcome && seen.insert(check.message).second)
      reasons.push_back(check.message);
  }
  return reasons;
}

ExitStatus Checklist::status() const {
  using Outcome = Check::Outcome;
  if (count(Outcome::kFailed) > 0) return kFinding;
  return count(Outcome::kUnchecked) > 0 || count(Outcome::kPassed) == 0 ? kUnchecked : kSuccess;
}

}  // namespace driftlock::report
