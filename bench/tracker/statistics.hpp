#pragma once

// Times are compared by their logarithms, so that a ratio is a difference. A few rounds that lie
// far from all the others, such as a cold first one, are left out.

#include "bench/tracker/result.hpp"

namespace driftlock::bench {

/// The chance that a whole comparison, or a whole history, calls significant what is only noise.
inline constexpr double kFalseAlarmRate = 0.05;

/// Of at least one value.
double median(std::vector<double> values);
std::vector<double> logarithms(std::vector<double> values);
/// The size that Student's t exceeds, on either side, with that `chance`.
double critical_t(double degrees_of_freedom, double chance);

/// B's time over A's. With too few rounds, the interval runs from 0 to infinity.
struct Ratio {
  double estimate, low, high;
};

/// From rounds in which both ran in turn. The interval misses the truth with that `chance`.
Ratio paired_ratio(const std::vector<double>& log_ratios, double chance);

/// From runs at different times. A machine's drift does not average out within a run, so Welch's
/// interval is widened by the spread of a single round.
Ratio unpaired_ratio(const Timing& a, const Timing& b, double chance);

enum class Speed { kFaster, kSlower, kSame, kTooNoisy };

/// Faster or slower if the interval excludes 1 and the estimate differs by `minimum_effect`, which
/// is a share. The same if the whole interval lies within that.
Speed judge(const Ratio& ratio, double minimum_effect);

const char* name_of(Speed speed);

}  // namespace driftlock::bench
