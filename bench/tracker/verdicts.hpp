#pragma once

#include "bench/tracker/result.hpp"
#include "bench/tracker/statistics.hpp"

namespace driftlock::bench {

struct TimeVerdict {
  std::string name;
  double seconds_a, seconds_b;  ///< Medians.
  Ratio ratio;
  std::size_t rounds;
  Speed speed;
  /// Why the two cannot be compared at all, if they cannot.
  std::string obstacle;
};

struct FigureChange {
  std::string name;
  double a, b;
  /// For a kernel's bytes: the source line whose waste has grown most. May be empty.
  std::string place;
  /// Whether B has mended a hazard of this back end, and this is what synchronising costs. The
  /// figures of code that is wrong are no measure for code that is right.
  bool is_price_of_mend = false;

  [[nodiscard]] bool is_worse() const { return b > a; }
};

/// A benchmark or a whole back end that A measured and B did not.
struct Loss {
  std::string name, reason;
  /// B tried it on the same hardware, and could not run it, or not every time.
  bool is_failure;
};

/// B against A.
struct Verdicts {
  std::vector<TimeVerdict> times;
  std::vector<FigureChange> changes;
  std::size_t figures_compared = 0;
  /// What only one side has.
  std::vector<std::string> only_a, only_b;
  std::vector<Loss> losses;
  /// What weakens the comparison.
  std::vector<std::string> notes;
};

/// For benchmarks whose rounds were not interleaved. Times from different machines, devices or
/// builds get a verdict only with `any_machine`.
std::vector<TimeVerdict> judge_stored_times(const Result& a, const Result& b, double minimum_effect,
                                            bool any_machine);

/// Throws InputError if the two are known to be of different digits or settings.
void require_same_work(const Origin& a, const Origin& b);

/// Adds the figures and the notes to the times' verdicts.
Verdicts conclude(const Result& a, const Result& b, std::vector<TimeVerdict> times);

}  // namespace driftlock::bench
