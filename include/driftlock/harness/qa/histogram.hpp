#pragma once

// Binned figures as plain data. Boost.Histogram bins them, behind this header.

#include <cstdint>
#include <string>
#include <vector>

namespace driftlock::harness {

/// Bins of equal width, or of equal ratio. Each includes its lower edge.
struct Axis {
  std::string label;
  std::uint32_t bins;
  double low, high;
  bool logarithmic = false;
};

struct Histogram {
  std::string name;
  Axis axis;
  std::vector<std::uint64_t> counts;
  std::uint64_t underflow = 0, overflow = 0;  ///< A NaN counts as overflow.
};

Histogram make_histogram(std::string name, const Axis& axis, const std::vector<double>& values);

/// A value with its 68.3 % interval.
struct Estimate {
  double value, low, high;
};

/// The central interval of the posterior for a flat prior; one-sided if all or none passed.
Estimate binomial_estimate(std::uint64_t passed, std::uint64_t total);

/// The chance of a greater χ². It is NaN for a value that no χ² can have.
double chi2_probability(double chi2, double degrees_of_freedom);

struct CurvePoint {
  std::uint32_t bin;
  std::uint64_t entries;  ///< Of this bin alone.
  Estimate estimate;
};

/// A quantity against an axis. It has a point for each bin that has entries.
struct Curve {
  std::string name, label;
  Axis axis;
  std::vector<CurvePoint> points;
  std::uint64_t outside = 0;  ///< Entries beyond the axis, or without a finite value.
};

/// A value, and where it lies along an axis.
struct Sample {
  double position, value;
};

/// A histogram in two dimensions.
struct Density {
  std::string name;
  Axis axis, y_axis;
  std::vector<std::uint64_t> counts;  ///< At `bin * y_axis.bins + y_bin`.
  std::uint64_t outside = 0;
};

Density make_density(std::string name, const Axis& axis, const Axis& y_axis,
                     const std::vector<Sample>& samples);

/// The share of the samples whose value is not 0.
Curve make_rate(std::string name, std::string label, const Axis& axis,
                const std::vector<Sample>& samples);

struct Profile {
  Curve mean, width;
};

/// The Gaussian core of each bin's values, pooled with those of its two neighbours; below 20
/// values, their mean and rms. The curves are NAME/mean and NAME/width.
Profile make_profile(const std::string& name, const std::string& label, const Axis& axis,
                     const std::vector<Sample>& samples);

}  // namespace driftlock::harness
