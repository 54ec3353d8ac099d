#include "simulator/random.hpp"

#include "src/base/portable_math.hpp"

#include <algorithm>

namespace driftlock::simulator {

Distribution::Distribution(double lowest, double highest,
                           const std::function<double(double)>& density)
    : lowest_(lowest), steps_per_unit_(kSteps / (highest - lowest)), cumulative_{0} {
  for (std::uint32_t step = 0; step < kSteps; ++step) {
    cumulative_.push_back(cumulative_.back() + density(lowest + (step + 0.5) / steps_per_unit_));
  }
  const double total = cumulative_.back();
  for (double& value : cumulative_) value /= total;
  for (std::uint32_t bin = 0; bin <= kBins; ++bin)
    quantiles_.push_back(quantile(1.0 * bin / kBins));
}

float Distribution::quantile(double probability) const {
  const auto above = std::lower_bound(cumulative_.begin() + 1, cumulative_.end() - 1, probability);
  const double fraction = *above > above[-1] ? (probability - above[-1]) / (*above - above[-1]) : 0;
  const auto step = static_cast<double>(above - cumulative_.begin() - 1);
  return static_cast<float>(lowest_ + (step + fraction) / steps_per_unit_);
}

const Distribution& gaussian() {
  static const Distribution distribution(-7, 7, [](double x) { return portable::exp(-x * x / 2); });
  return distribution;
}

const Distribution& exponential() {
  static const Distribution distribution(0, 23, [](double x) { return portable::exp(-x); });
  return distribution;
}

std::uint32_t poisson(double mean, Random& random) {
  const Distribution& gap = exponential();
  std::uint32_t count = 0;
  double left = mean - gap(random);
  while (left > 0) {
    ++count;
    left -= gap(random);
  }
  return count;
}

}  // namespace driftlock::simulator
