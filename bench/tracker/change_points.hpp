#pragma once

#include <cstddef>
#include <vector>

namespace driftlock::bench {

/// In a shorter series, no step can be found.
inline constexpr std::size_t kFewestPoints = 4;

/// The indices, ascending, from which a series of times stays on another level. A step must differ
/// by `minimum_effect`, which is a share, and hold for two points. Noise alone gives one with about
/// that `chance`.
std::vector<std::size_t> find_steps(const std::vector<double>& seconds, double minimum_effect,
                                    double chance);

}  // namespace driftlock::bench
