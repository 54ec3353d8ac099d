#include "simulator/model.hpp"
#include "src/base/portable_math.hpp"

#include <algorithm>

namespace driftlock::simulator {
namespace {

/// Collisions that free more electrons are rare, and are drawn one by one.
constexpr std::size_t kMostSoftElectrons = 64;
/// The table has means of up to 32 collisions, and their sums of up to 1,023 electrons.
constexpr std::uint32_t kMeans = 65;
constexpr float kMeanStep = 0.5F;
constexpr std::size_t kSums = 1024;
constexpr std::uint32_t kGuides = 256;

std::vector<double> tabulate_collision(const SimSettings& sim) {
  const auto integral_to = [&](double ev) {
    return 1 - portable::pow(ev / 20.77, 1.0 - sim.energy_exponent);
  };
  const double limit_ev = 1000.0 * sim.energy_limit;
  // Energies start at 20.77 eV, and each electron after the first costs 37.3 eV.
  std::vector<double> at_most;
  for (int n = 1; at_most.empty() || at_most.back() < 1; ++n) {
    at_most.push_back(integral_to(std::min(20.77 + 37.3 * n, limit_ev)) / integral_to(limit_ev));
  }
  return at_most;
}

/// Panjer's recursion for a compound Poisson distribution.
void tabulate_sums(double mean, ConstSpan<double> at_most, std::vector<float>& table) {
  std::vector<double> probability{portable::exp(-mean * at_most[at_most.size() - 1])};
  double cumulative = probability[0];
  for (std::size_t sum = 1; sum < kSums; ++sum) {
    table.push_back(static_cast<float>(cumulative));
    double weighted = 0;
    for (std::size_t n = 1; n <= std::min(sum, at_most.size()); ++n) {
      weighted += static_cast<double>(n) * (at_most[n - 1] - (n > 1 ? at_most[n - 2] : 0)) *
                  probability[sum - n];
    }
    cumulative += probability.emplace_back(mean * weighted / static_cast<double>(sum));
  }
  table.push_back(1);
}

}  // namespace

ElectronYield::ElectronYield(const SimSettings& sim) : at_most_(tabulate_collision(sim)) {
  const ConstSpan<double> soft(at_most_.data(), std::min(at_most_.size(), kMostSoftElectrons));
  soft_share_ = soft[soft.size() - 1];
  for (std::uint32_t i = 0; sim.full_flight && i < kMeans; ++i) {
    tabulate_sums(double{kMeanStep} * i, soft, sum_at_most_);
    const float* const first = &sum_at_most_[i * kSums];
    for (std::uint32_t guide = 0; guide < kGuides; ++guide)
      least_sum_.push_back(
          std::upper_bound(first, first + kSums, static_cast<float>(guide) / kGuides) - first);
  }
}

std::uint32_t ElectronYield::at_rank(double rank) const {
  std::uint32_t electrons = 1;
  while (electrons < at_most_.size() && rank > at_most_[electrons - 1]) ++electrons;
  return electrons;
}

std::uint32_t ElectronYield::of_collision(Random& random) const {
  return at_rank(random.uniform());
}

std::uint32_t ElectronYield::one_by_one(float mean_collisions, Random& random) const {
  const Distribution& free_path = exponential();
  std::uint32_t electrons = 0;
  float left = mean_collisions - free_path(random);
  while (left > 0) {
    electrons += of_collision(random);
    left -= free_path(random);
  }
  return electrons;
}

std::uint32_t ElectronYield::at_once(float mean_collisions, Random& random) const {
  std::uint32_t electrons = 0;
  for (std::uint32_t n = poisson(mean_collisions * (1 - soft_share_), random); n > 0; --n)
    electrons += at_rank(soft_share_ + (1 - soft_share_) * random.uniform());

  // Rounding at random keeps the mean.
  auto steps = static_cast<std::uint32_t>(mean_collisions / kMeanStep + random.uniform());
  while (steps > 0) {
    const std::uint32_t taken = std::min(steps, kMeans - 1);
    const float* const at_most = &sum_at_most_[taken * kSums];
    const std::uint32_t bits = random.bits() >> 8;
    std::size_t sum = least_sum_[taken * kGuides + bits / ((1U << 24) / kGuides)];
    while (at_most[sum] <= static_cast<float>(bits) * 0x1p-24F) ++sum;
    electrons += sum;
    steps -= taken;
  }
  return electrons;
}

}  // namespace driftlock::simulator
