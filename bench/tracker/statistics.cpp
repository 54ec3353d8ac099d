#include "bench/tracker/statistics.hpp"

#include <boost/math/distributions/students_t.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace driftlock::bench {
namespace {

constexpr std::size_t kFewestRounds = 3;

/// Drops the furthest values while they lie more than five robust standard deviations from the
/// median, but no more than a fifth: what happens more often than that belongs to the code.
std::vector<double> without_outliers(std::vector<double> values) {
  constexpr double kSigmasPerMedianDeviation = 1.4826, kReachInSigmas = 5;
  const double centre = median(values);
  const auto distance = [centre](double value) { return std::fabs(value - centre); };
  std::ranges::sort(values, {}, distance);
  const double reach =
      kReachInSigmas * kSigmasPerMedianDeviation * distance(values[values.size() / 2]);
  const std::size_t fewest = std::max(values.size() - (values.size() + 1) / 5, kFewestRounds);
  while (values.size() > fewest && distance(values.back()) > reach) values.pop_back();
  return values;
}

/// Of logarithms.
struct Sample {
  explicit Sample(const std::vector<double>& all) {
    const std::vector<double> values = without_outliers(all);
    count = static_cast<double>(values.size());
    mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    for (const double value : values) variance += std::pow(value - mean, 2) / (count - 1);
  }
  explicit Sample(const Timing& timing) : Sample(logarithms(timing.seconds)) {
    if (!timing.spread) return;
    count = static_cast<double>(timing.spread->rounds);
    variance = std::log1p(std::pow(timing.spread->seconds / timing.seconds[0], 2));
  }
  [[nodiscard]] double variance_of_mean() const { return variance / count; }

  double count = 0, mean = 0, variance = 0;
};

Ratio ratio_of(double centre, double reach) {
  return {std::exp(centre), std::exp(centre - reach), std::exp(centre + reach)};
}

}  // namespace

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::vector<double> logarithms(std::vector<double> values) {
  for (double& value : values) value = std::log(value);
  return values;
}

double critical_t(double degrees_of_freedom, double chance) {
  return quantile(complement(boost::math::students_t(degrees_of_freedom), chance / 2));
}

Ratio paired_ratio(const std::vector<double>& log_ratios, double chance) {
  const Sample sample(log_ratios);
  if (log_ratios.size() < kFewestRounds) return ratio_of(sample.mean, HUGE_VAL);
  return ratio_of(sample.mean,
                  critical_t(sample.count - 1, chance) * std::sqrt(sample.variance_of_mean()));
}

Ratio unpaired_ratio(const Timing& timing_a, const Timing& timing_b, double chance) {
  const Sample a(timing_a);
  const Sample b(timing_b);
  if (std::min(timing_a.rounds(), timing_b.rounds()) < kFewestRounds)
    return ratio_of(b.mean - a.mean, HUGE_VAL);
  const double variance = a.variance_of_mean() + b.variance_of_mean();
  if (variance == 0) return ratio_of(b.mean - a.mean, 0);
  const double freedom = 1 / (std::pow(a.variance_of_mean() / variance, 2) / (a.count - 1) +
                              std::pow(b.variance_of_mean() / variance, 2) / (b.count - 1));
  return ratio_of(b.mean - a.mean, critical_t(freedom, chance) * std::sqrt(variance) +
                                       std::sqrt(a.variance + b.variance));
}

Speed judge(const Ratio& ratio, double minimum_effect) {
  const double limit = 1 + minimum_effect;
  if (ratio.low > 1 && ratio.estimate >= limit) return Speed::kSlower;
  if (ratio.high < 1 && ratio.estimate <= 1 / limit) return Speed::kFaster;
  return ratio.low > 1 / limit && ratio.high < limit ? Speed::kSame : Speed::kTooNoisy;
}

const char* name_of(Speed speed) {
  constexpr std::array kNames{"faster", "slower", "same", "too noisy to tell"};
  return kNames[static_cast<std::size_t>(speed)];
}

}  // namespace driftlock::bench
