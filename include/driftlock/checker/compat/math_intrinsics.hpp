#pragma once

// What CUDA adds to the C library's mathematics. The fast, approximate forms are exact here.

#include <math.h>

#include <limits>
#include <type_traits>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): CUDA's own names.

#define DRIFTLOCK_MIN_MAX(A, B)                                                        \
  constexpr std::common_type_t<A, B> min(A a, B b) { return b < a || a != a ? b : a; } \
  constexpr std::common_type_t<A, B> max(A a, B b) { return a < b || a != a ? b : a; }
#define DRIFTLOCK_MIXED_MIN_MAX(A, B) \
  DRIFTLOCK_MIN_MAX(A, A) DRIFTLOCK_MIN_MAX(A, B) DRIFTLOCK_MIN_MAX(B, A) DRIFTLOCK_MIN_MAX(B, B)
DRIFTLOCK_MIXED_MIN_MAX(int, unsigned)
DRIFTLOCK_MIXED_MIN_MAX(long, unsigned long)
DRIFTLOCK_MIXED_MIN_MAX(long long, unsigned long long)
#undef DRIFTLOCK_MIN_MAX
// A NaN loses to a number, and -0 is less than +0.
#define DRIFTLOCK_MIN_MAX(A, B)                                         \
  constexpr std::common_type_t<A, B> min(A a, B b) {                    \
    return b < a || a != a || (a == b && __builtin_signbit(b)) ? b : a; \
  }                                                                     \
  constexpr std::common_type_t<A, B> max(A a, B b) {                    \
    return a < b || a != a || (a == b && __builtin_signbit(a)) ? b : a; \
  }
DRIFTLOCK_MIXED_MIN_MAX(float, double)
#undef DRIFTLOCK_MIN_MAX
#undef DRIFTLOCK_MIXED_MIN_MAX
constexpr unsigned umin(unsigned a, unsigned b) { return min(a, b); }
constexpr unsigned umax(unsigned a, unsigned b) { return max(a, b); }
constexpr long long llmin(long long a, long long b) { return min(a, b); }
constexpr long long llmax(long long a, long long b) { return max(a, b); }
constexpr unsigned long long ullmin(unsigned long long a, unsigned long long b) {
  return min(a, b);
}
constexpr unsigned long long ullmax(unsigned long long a, unsigned long long b) {
  return max(a, b);
}

// The C library declares these names for itself, and does not export them.
#define __expf(x) expf(x)
#define __exp10f(x) exp10f(x)
#define __logf(x) logf(x)
#define __log2f(x) log2f(x)
#define __log10f(x) log10f(x)
#define __powf(x, y) powf(x, y)
#define __sinf(x) sinf(x)
#define __cosf(x) cosf(x)
#define __tanf(x) tanf(x)
#define __tanhf(x) tanhf(x)
#define __sincosf(x, sine, cosine) sincosf(x, sine, cosine)

inline float __saturatef(float x) { return x > 0 ? min(x, 1.0F) : 0; }
inline float __fdividef(float a, float b) { return a / b; }
inline float fdividef(float a, float b) { return a / b; }
inline float __frsqrt_rn(float x) { return 1 / sqrt(double{x}); }

#define DRIFTLOCK_REAL_FUNCTIONS(T, f, letter)                                       \
  inline T __##letter##add_rn(T a, T b) { return a + b; }                            \
  inline T __##letter##sub_rn(T a, T b) { return a - b; }                            \
  inline T __##letter##mul_rn(T a, T b) { return a * b; }                            \
  inline T __##letter##div_rn(T a, T b) { return a / b; }                            \
  inline T __##letter##rcp_rn(T x) { return 1 / x; }                                 \
  inline T __##letter##sqrt_rn(T x) { return sqrt(x); }                              \
  inline T __fma##f##_rn(T a, T b, T c) { return fma(a, b, c); }                     \
  inline T rsqrt##f(T x) noexcept { return 1 / sqrt(x); }                            \
  inline T rcbrt##f(T x) { return 1 / cbrt(x); }                                     \
  inline T rhypot##f(T x, T y) { return 1 / hypot(x, y); }                           \
  inline T norm3d##f(T x, T y, T z) { return hypot(hypot(x, y), z); }                \
  inline T rnorm3d##f(T x, T y, T z) { return 1 / norm3d##f(x, y, z); }              \
  inline T norm4d##f(T x, T y, T z, T w) { return hypot(hypot(x, y), hypot(z, w)); } \
  inline T normcdf##f(T x) { return erfc(-x * M_SQRT1_2) / 2; }                      \
  inline T sinpi##f(T x) noexcept {                                                  \
    return remainder(x, 1) == 0 ? 0 * x : sinl(M_PIl * remainder(x, 2));             \
  }                                                                                  \
  inline T cospi##f(T x) noexcept {                                                  \
    return fabs(remainder(x, 1)) == 0.5 ? 0 : cosl(M_PIl * remainder(x, 2));         \
  }                                                                                  \
  inline void sincospi##f(T x, T* sine, T* cosine) {                                 \
    *sine = sinpi##f(x);                                                             \
    *cosine = cospi##f(x);                                                           \
  }
DRIFTLOCK_REAL_FUNCTIONS(float, f, f)
DRIFTLOCK_REAL_FUNCTIONS(double, , d)
#undef DRIFTLOCK_REAL_FUNCTIONS
inline float rsqrt(float x) { return rsqrtf(x); }
inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }

namespace driftlock::compat {

/// As a GPU converts: NaN gives zero, and what is out of range the nearest limit.
template <class Integer>
Integer saturated(double whole) {
  using Limits = std::numeric_limits<Integer>;
  if (whole != whole) return 0;
  if (whole <= static_cast<double>(Limits::min())) return Limits::min();
  return whole >= static_cast<double>(Limits::max()) ? Limits::max() : static_cast<Integer>(whole);
}

}  // namespace driftlock::compat

#define DRIFTLOCK_CONVERSIONS(Real, name, Integer)          \
  inline Integer __##Real##2##name##_rn(Real x) {           \
    return driftlock::compat::saturated<Integer>(rint(x));  \
  }                                                         \
  inline Integer __##Real##2##name##_rz(Real x) {           \
    return driftlock::compat::saturated<Integer>(trunc(x)); \
  }                                                         \
  inline Integer __##Real##2##name##_ru(Real x) {           \
    return driftlock::compat::saturated<Integer>(ceil(x));  \
  }                                                         \
  inline Integer __##Real##2##name##_rd(Real x) {           \
    return driftlock::compat::saturated<Integer>(floor(x)); \
  }                                                         \
  inline Real __##name##2##Real##_rn(Integer x) { return static_cast<Real>(x); }
#define DRIFTLOCK_ALL_CONVERSIONS(Real)       \
  DRIFTLOCK_CONVERSIONS(Real, int, int)       \
  DRIFTLOCK_CONVERSIONS(Real, uint, unsigned) \
  DRIFTLOCK_CONVERSIONS(Real, ll, long long)  \
  DRIFTLOCK_CONVERSIONS(Real, ull, unsigned long long)
DRIFTLOCK_ALL_CONVERSIONS(float)
DRIFTLOCK_ALL_CONVERSIONS(double)
#undef DRIFTLOCK_CONVERSIONS
#undef DRIFTLOCK_ALL_CONVERSIONS
inline float __double2float_rn(double x) { return static_cast<float>(x); }

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
