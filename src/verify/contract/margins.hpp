#pragma once

#include <driftlock/core/stages.hpp>

#include <optional>
#include <string>
#include <vector>

namespace driftlock::verify {

/// By how much each figure may be worse than the reference's. docs/contracts.md defines them.
struct Margins {
  // These are differences of shares.
  double efficiency = 0.01, coverage = 0.05, clones = 0.02, fakes = 0.01, outliers = 0.02;
  // These are fractions of the reference's value.
  double resolution = 0.1, charge = 0.1, bits = 0.05;
  /// The most bits a cluster, in place of the margin `bits`.
  std::optional<double> budget;
};

/// Each text is NAME=VALUE, or several of those with commas between them. Throws InputError, also
/// for a margin that none of the `stages` has. Without any stages, all may be checked.
Margins read_margins(const std::vector<std::string>& texts, std::optional<double> budget,
                     const std::vector<Stage>& stages);

}  // namespace driftlock::verify
