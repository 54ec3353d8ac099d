#pragma once

#include <functional>
#include <string>
#include <vector>

namespace driftlock::bench {

using Matcher = std::function<bool(const std::string&)>;

/// Whether a name contains a match of the extended regular expression. Throws InputError.
Matcher matcher_of(const std::string& pattern);

/// How far each time and exact figure may rise before that is a regression.
class Budgets {
 public:
  /// What a figure may gain without a budget of its own, and what an accepted change may.
  static constexpr double kUsualShare = 0.02, kAcceptedShare = 1;

  /// Takes `REGEX=10%` or `REGEX=AMOUNT`. Of those that match a name, the last counts. Throws
  /// InputError.
  void add(const std::string& budget);
  /// Such names may also rise from zero, or be lost.
  void accept(const std::string& pattern) { is_accepted_ = matcher_of(pattern); }

  [[nodiscard]] bool accepts(const std::string& name) const {
    return is_accepted_ && is_accepted_(name);
  }
  [[nodiscard]] bool allows(const std::string& figure, double before, double after) const {
    return allows(figure, before, after, kUsualShare, true);
  }
  /// `minimum_effect` holds for a time that has no budget and is not accepted. An amount is no
  /// budget for a time.
  [[nodiscard]] bool allows_time(const std::string& name, double before, double after,
                                 double minimum_effect) const {
    return allows(name, before, after, minimum_effect, false);
  }

 private:
  struct Budget {
    Matcher matches;
    double limit;
    bool is_share;
  };
  [[nodiscard]] bool allows(const std::string& name, double before, double after,
                            double usual_share, bool takes_amounts) const;

  std::vector<Budget> budgets_;
  Matcher is_accepted_;
};

}  // namespace driftlock::bench
