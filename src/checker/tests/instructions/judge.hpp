#pragma once

#include "src/checker/tests/instructions/form.hpp"

#include <set>

namespace driftlock::instructions {

enum class Verdict {
  kIdentical,
  kWithinBound,  ///< An approximation that keeps to the manual's bound.
  kOtherNan,     ///< Both are NaN, and the manual does not say which.
  kUnspecified,  ///< The manual allows any result.
  kWrong,
};

Verdict compare(const Form& form, const Operands& operands, Bits expected, Bits actual);

/// For an approximate form, whose results need no second opinion.
Verdict check_bound(const Form& form, const Operands& operands, Bits actual);

/// Counts verdicts, and prints the first wrong result of each form and the first that is left open.
class Tally {
 public:
  /// `story` tells the operands and the results. It is called only if they are printed.
  template <class Story>
  void add(const Form& form, Verdict verdict, const Story& story) {
    ++counts_[verdict];
    if (verdict != Verdict::kIdentical && forms_[verdict].insert(form.name).second)
      print(verdict, story());
  }

  /// Prints the counts, and returns whether there were results and none was wrong.
  bool finish();

 private:
  static void print(Verdict verdict, const std::string& story);

  std::map<Verdict, std::size_t> counts_;
  std::map<Verdict, std::set<std::string>> forms_;
};

}  // namespace driftlock::instructions
