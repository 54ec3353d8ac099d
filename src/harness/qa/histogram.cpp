#include <driftlock/harness/qa/histogram.hpp>

#include <driftlock/base/errors.hpp>
#include <driftlock/harness/qa/pulls.hpp>

#include <boost/histogram/axis/regular.hpp>
#include <boost/histogram/histogram.hpp>
#include <boost/histogram/make_histogram.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>

#include <cmath>
#include <numeric>

namespace driftlock::harness {
namespace {

constexpr double kConfidence = 0.682689492137;
constexpr std::size_t kCoreEntries = 20;

using Regular = boost::histogram::axis::regular<>;

/// Logarithms are taken here, since Boost's own transform counts a negative value as overflow.
double coordinate(const Axis& axis, double value) {
  if (!axis.logarithmic) return value;
  return value <= 0 ? -HUGE_VAL : std::log(value);
}

Regular regular(const Axis& axis) {
  DRIFTLOCK_CHECK(axis.bins > 0 && axis.low < axis.high && (!axis.logarithmic || axis.low > 0));
  Regular binned(axis.bins, coordinate(axis, axis.low), coordinate(axis, axis.high));
  return binned;
}

Pull spread_of(const std::vector<double>& values) {
  Pull spread = describe_pulls(values);
  if (values.size() < kCoreEntries || !std::isfinite(spread.width)) {
    spread.mean =
        std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    spread.width = spread.rms;
  }
  return spread;
}

Estimate symmetric(double value, double error) { return {value, value - error, value + error}; }

}  // namespace

Histogram make_histogram(std::string name, const Axis& axis, const std::vector<double>& values) {
  auto filled = boost::histogram::make_histogram_with(std::vector<std::uint64_t>(), regular(axis));
  for (const double value : values) filled(coordinate(axis, value));
  const int bins = static_cast<int>(axis.bins);
  Histogram histogram{std::move(name), axis, {}, filled.at(-1), filled.at(bins)};
  histogram.counts.reserve(axis.bins);
  for (int bin = 0; bin < bins; ++bin) histogram.counts.push_back(filled.at(bin));
  return histogram;
}

Density make_density(std::string name, const Axis& axis, const Axis& y_axis,
                     const std::vector<Sample>& samples) {
  const Regular across = regular(axis), up = regular(y_axis);
  Density density{std::move(name), axis, y_axis,
                  std::vector<std::uint64_t>(std::size_t{axis.bins} * y_axis.bins)};
  for (const Sample& sample : samples) {
    const int x = across.index(coordinate(axis, sample.position));
    const int y = up.index(coordinate(y_axis, sample.value));
    const bool is_inside = x >= 0 && x < across.size() && y >= 0 && y < up.size();
    ++(is_inside ? density.counts[x * up.size() + y] : density.outside);
  }
  return density;
}

double chi2_probability(double chi2, double degrees_of_freedom) {
  if (!(std::isfinite(chi2) && chi2 >= 0 && degrees_of_freedom > 0)) return NAN;
  return boost::math::gamma_q(degrees_of_freedom / 2, chi2 / 2);
}

Estimate binomial_estimate(std::uint64_t passed, std::uint64_t total) {
  DRIFTLOCK_CHECK(total > 0 && passed <= total);
  const auto k = static_cast<double>(passed);
  const auto n = static_cast<double>(total);
  const auto quantile = [&](double p) { return boost::math::ibeta_inv(k + 1, n - k + 1, p); };
  if (passed == 0) return {0, 0, quantile(kConfidence)};
  if (passed == total) return {1, quantile(1 - kConfidence), 1};
  return {k / n, quantile((1 - kConfidence) / 2), quantile((1 + kConfidence) / 2)};
}

Curve make_rate(std::string name, std::string label, const Axis& axis,
                const std::vector<Sample>& samples) {
  std::vector<double> all_positions, passed_positions;
  for (const Sample& sample : samples) {
    all_positions.push_back(sample.position);
    if (sample.value != 0) passed_positions.push_back(sample.position);
  }
  const Histogram all = make_histogram({}, axis, all_positions);
  const Histogram passed = make_histogram({}, axis, passed_positions);
  Curve curve{std::move(name), std::move(label), axis, {}, all.underflow + all.overflow};
  for (std::uint32_t bin = 0; bin < axis.bins; ++bin) {
    if (all.counts[bin] == 0) continue;
    curve.points.push_back(
        {bin, all.counts[bin], binomial_estimate(passed.counts[bin], all.counts[bin])});
  }
  return curve;
}

Profile make_profile(const std::string& name, const std::string& label, const Axis& axis,
                     const std::vector<Sample>& samples) {
  const Regular binning = regular(axis);
  std::vector<std::vector<double>> values(axis.bins + std::size_t{2});  // Empty at both ends.
  std::uint64_t outside = 0;
  for (const Sample& sample : samples) {
    const int bin = binning.index(coordinate(axis, sample.position));
    if (bin >= 0 && bin < binning.size() && std::isfinite(sample.value)) {
      values[bin + 1].push_back(sample.value);
    } else {
      ++outside;
    }
  }
  Profile profile{{name + "/mean", "mean " + label, axis, {}, outside},
                  {name + "/width", "width of " + label, axis, {}, outside}};
  for (std::uint32_t bin = 0; bin < axis.bins; ++bin) {
    const std::size_t entries = values[bin + 1].size();
    if (entries == 0) continue;
    std::vector<double> pool;
    for (std::uint32_t i = bin; i < bin + 3; ++i)
      pool.insert(pool.end(), values[i].begin(), values[i].end());
    const Pull spread = spread_of(pool);
    const double error = spread.width / std::sqrt(static_cast<double>(pool.size()));
    profile.mean.points.push_back({bin, entries, symmetric(spread.mean, error)});
    profile.width.points.push_back({bin, entries, symmetric(spread.width, error / std::sqrt(2.0))});
  }
  return profile;
}

}  // namespace driftlock::harness
