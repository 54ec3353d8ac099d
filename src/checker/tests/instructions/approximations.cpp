#include "src/checker/tests/instructions/approximations.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <stdexcept>

namespace driftlock::instructions {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

template <class T>
double flushed(T x) {
  return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(T{0}, x) : x;
}

bool is_special(double x) { return x == 0 || !std::isfinite(x); }

bool is_same(double a, double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

/// The manual counts ulps from the correctly rounded result, which is itself half an ulp off.
Allowance within_ulps(double exact, double ulps) {
  return {exact, std::ldexp(ulps + 0.5, std::clamp(std::ilogb(exact), -126, 127) - 23)};
}

Allowance within_relative(double exact, double log2_error) {
  return {exact, std::abs(exact) * std::exp2(log2_error)};
}

Allowance of_angle(double exact, double angle) {
  const double half_turns = std::abs(angle) / std::numbers::pi;
  if (half_turns > 100) return {exact, kUnbounded};
  return {exact, std::exp2(half_turns <= 2 ? -20.5 : -14.7)};
}

/// It is a times the reciprocal of b, which is flushed to zero for a large b.
Allowance of_fast_division(double a, double b) {
  if (std::abs(b) > 0x1p126) return {a * std::copysign(0.0, b), 0};
  if (b != 0 && std::abs(b) < 0x1p-126) return {a / b, kUnbounded};
  return within_ulps(a / b, 2);
}

Allowance bound_of(std::string_view name, double a, double b) {
  if (name.starts_with("div.approx")) return of_fast_division(a, b);
  if (name.starts_with("div.full")) return within_ulps(a / b, 2);
  if (name.starts_with("rcp.")) return within_ulps(1 / a, 1);
  if (name.starts_with("sqrt.")) return within_relative(std::sqrt(a), -23);
  if (name.starts_with("rsqrt.")) return within_relative(1 / std::sqrt(a), -22.9);
  if (name.starts_with("sin.")) return of_angle(std::sin(a), a);
  if (name.starts_with("cos.")) return of_angle(std::cos(a), a);
  if (name.starts_with("ex2.")) return within_ulps(std::exp2(a), 2);
  if (name.starts_with("tanh.")) return within_relative(std::tanh(a), -11);
  if (!name.starts_with("lg2."))
    throw std::logic_error("no bound is known for " + std::string(name));
  return a > 0.5 && a < 2 ? Allowance{std::log2(a), 0x1p-22} : within_relative(std::log2(a), -22);
}

Allowance of_single(const Form& form, const Operands& operands, Bits bits) {
  const bool flushes = form.name.find(".ftz") != std::string::npos;
  const auto value_of = [&](Bits operand) -> double {
    const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(operand));
    return flushes ? flushed(value) : value;
  };
  const double a = value_of(operands.bits[0]);
  const double b = form.operands[1].kind == Kind::kNone ? 1 : value_of(operands.bits[1]);
  const auto result = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  Allowance allowed = bound_of(form.name, a, b);

  const bool has_wild_divisor = form.name.starts_with("div.") && std::isinf(allowed.error);
  if (!has_wild_divisor &&
      (is_special(a) || is_special(b) || std::isnan(allowed.exact) || allowed.error == 0)) {
    return {allowed.exact, 0, is_same(allowed.exact, result)};  // The manual has tables of these.
  }
  // Infinity counts as the number after the largest.
  const auto limited = [](double x) { return std::clamp(x, -0x1p128, 0x1p128); };
  const bool is_near = std::abs(limited(result) - limited(allowed.exact)) <= allowed.error;
  const bool may_vanish = flushes && std::abs(allowed.exact) - allowed.error < 0x1p-126;
  const bool should_vanish = flushes && std::fpclassify(result) == FP_SUBNORMAL;
  allowed.is_met =
      std::isinf(allowed.error) || (is_near && !should_vanish) || (may_vanish && result == 0);
  return allowed;
}

/// These read and write only the upper 32 bits, and the manual gives no bound on their error.
Allowance of_double(const Form& form, const Operands& operands, Bits bits) {
  const double a = flushed(std::bit_cast<double>(operands.bits[0] & ~low_bits(32)));
  const double exact = form.name.starts_with("rcp.") ? 1 / a : 1 / std::sqrt(a);
  const auto result = std::bit_cast<double>(bits);
  // A NaN whose payload is all in the lower half looks like an infinity in the upper one.
  if (is_nan(form.result, operands.bits[0]) && std::isinf(a)) return {kNan, kUnbounded, true};
  if (is_special(a) || std::isnan(exact)) return {exact, 0, is_same(exact, result)};
  return {exact, kUnbounded, (bits & low_bits(32)) == 0};
}

}  // namespace

bool is_approximate(const Form& form) {
  return form.name.find(".approx") != std::string::npos ||
         form.name.find(".full") != std::string::npos;
}

Allowance allowance_for(const Form& form, const Operands& operands, Bits result) {
  return form.result.width == 32 ? of_single(form, operands, result)
                                 : of_double(form, operands, result);
}

}  // namespace driftlock::instructions
