#include "src/base/portable_math.hpp"

#include <array>
#include <cmath>

namespace driftlock::portable {
namespace {

constexpr double kLn2 = 0.6931471805599453;

constexpr auto kInverseFactorials = [] {
  std::array<double, 18> values{1};
  for (std::size_t n = 1; n < values.size(); ++n)
    values[n] = values[n - 1] / static_cast<double>(n);
  return values;
}();

}  // namespace

double exp(double x) {
  if (x < -740) return 0;
  const double twos = std::floor(x / kLn2 + 0.5);
  const double rest = x - twos * kLn2;
  double sum = 0;
  for (std::size_t n = 14; n-- > 0;) sum = sum * rest + kInverseFactorials[n];
  return std::ldexp(sum, static_cast<int>(twos));
}

double log(double x) {
  int twos = 0;
  double mantissa = std::frexp(x, &twos);
  if (mantissa < 0.7071067811865476) {
    mantissa *= 2;
    --twos;
  }
  // log(m) = 2 atanh((m - 1) / (m + 1))
  const double u = (mantissa - 1) / (mantissa + 1);
  double sum = 0;
  for (int n = 21; n > 0; n -= 2) sum = sum * (u * u) + 1.0 / n;
  return 2 * u * sum + twos * kLn2;
}

SinCos sin_cos(double angle) {
  const double quarters = std::floor(angle / (kPi / 2) + 0.5);
  const double rest = angle - quarters * (kPi / 2);
  double sin = 0;
  double cos = 0;
  for (std::size_t n = 9; n-- > 0;) {
    sin = kInverseFactorials[2 * n + 1] - sin * (rest * rest);
    cos = kInverseFactorials[2 * n] - cos * (rest * rest);
  }
  sin *= rest;
  switch (static_cast<long long>(quarters) & 3) {
    case 0: return {sin, cos};
    case 1: return {cos, -sin};
    case 2: return {-sin, -cos};
    default: return {-cos, sin};
  }
}

}  // namespace driftlock::portable
