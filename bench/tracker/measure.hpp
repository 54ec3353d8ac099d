#pragma once

// Measuring builds. A round has fresh processes, because where a process's memory happens to lie
// biases all its times alike: only rounds are independent of one another.

#include "bench/tracker/verdicts.hpp"

#include <functional>

namespace driftlock::bench {

/// The program and arguments of a Worker.
using Command = std::vector<std::string>;

inline constexpr int kDefaultRounds = 6;
inline constexpr int kDefaultMostRounds = 48;

struct Plan {
  /// Whether a benchmark or figure of that name is measured.
  std::function<bool(const std::string&)> wants = [](const std::string& /*name*/) { return true; };
  bool times = true, figures = true;
  /// `interleave` takes as many as it needs, up to this.
  int rounds = kDefaultRounds;
  double minimum_effect = 0.05;
  double timeout_seconds = 1800;
  /// Is told of each step.
  std::function<void(const std::string& step, int done, int total)> progress =
      [](const std::string& /*step*/, int /*done*/, int /*total*/) {};
};

/// Drops what the plan does not want.
void restrict_to(const Plan& plan, Result& result);

/// Fills all but the result's origin, of which it sets only the compiler.
void measure(const Command& command, const Plan& plan, Result& result);

/// The same for two builds, whose runs alternate, so that what slows the machine slows both. A
/// benchmark is judged after 6 rounds, 12, 24 and so on, and is dropped once it has a clear
/// verdict.
std::vector<TimeVerdict> interleave(const Command& command_a, const Command& command_b,
                                    const Plan& plan, Result& a, Result& b);

}  // namespace driftlock::bench
