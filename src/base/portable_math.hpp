#pragma once

// Transcendental functions in double precision from + - * / alone, good to about 1e-14. A maths
// library's results differ between platforms and versions in the last bit; these do not.

namespace driftlock::portable {

inline constexpr double kPi = 3.141592653589793;

double exp(double x);
/// For positive, finite `x`.
double log(double x);
inline double pow(double base, double exponent) { return exp(exponent * log(base)); }

struct SinCos {
  double sin, cos;
};
/// For angles of up to a few thousand radians.
SinCos sin_cos(double angle);

}  // namespace driftlock::portable
