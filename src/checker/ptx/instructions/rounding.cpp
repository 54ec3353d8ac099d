#include "src/checker/ptx/instructions/rounding.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace driftlock::ptx {
namespace {

struct Layout {
  int exponent_bits, fraction_bits;

  [[nodiscard]] int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  [[nodiscard]] U64 sign() const { return U64{1} << (exponent_bits + fraction_bits); }
  [[nodiscard]] U64 infinity() const { return sign() - (U64{1} << fraction_bits); }
  /// The exponent of a subnormal number's last bit.
  [[nodiscard]] int least_exponent() const { return 1 - bias() - fraction_bits; }
};

Layout layout_of(Format format) {
  constexpr std::array<Layout, 4> kLayouts{{{5, 10}, {8, 7}, {8, 23}, {11, 52}}};
  return kLayouts[static_cast<std::size_t>(format)];
}

/// Rounds `magnitude` times two to the `exponent`.
U64 round_scaled(bool is_negative, U64 magnitude, int exponent, Layout layout, Rounding rounding) {
  const U64 sign = is_negative ? layout.sign() : 0;
  if (magnitude == 0) return sign;
  const bool is_away = rounding == (is_negative ? Rounding::kDown : Rounding::kUp);
  const int top = exponent + static_cast<int>(std::bit_width(magnitude)) - 1;
  if (top > layout.bias())
    return sign | (layout.infinity() - (is_away || rounding == Rounding::kNearest ? 0 : 1));

  const int last = std::max(top - layout.fraction_bits, layout.least_exponent());
  const int dropped = std::min(last - exponent, 100);
  U64 kept = 0;
  if (dropped <= 0) {
    kept = magnitude << -dropped;
  } else {
    const __uint128_t half = __uint128_t{1} << (dropped - 1);
    const __uint128_t rest = magnitude & (2 * half - 1);
    kept = static_cast<U64>(__uint128_t{magnitude} >> dropped);
    const bool is_nearer_above = rest > half || (rest == half && (kept & 1) != 0);
    if (rounding == Rounding::kNearest ? is_nearer_above : is_away && rest != 0) ++kept;
  }
  // The leading bit of `kept`, and any carry into it, add to the exponent field.
  return sign | ((static_cast<U64>(last - layout.least_exponent()) << layout.fraction_bits) + kept);
}

}  // namespace

Format format_of(Type type) {
  if (type.kind == Type::kBrainFloat) return Format::kBrain;
  return type.bits == 16 ? Format::kHalf : type.bits == 32 ? Format::kSingle : Format::kDouble;
}

U64 nan_of(Format format) {
  return format == Format::kDouble ? 0xFFF8000000000000 : layout_of(format).sign() - 1;
}

double to_double(U64 bits, Format format) {
  const Layout layout = layout_of(format);
  const U64 size = bits & (layout.sign() - 1);
  const auto field = static_cast<int>(size >> layout.fraction_bits);
  const U64 lead = static_cast<U64>(std::max(field - 1, 0)) << layout.fraction_bits;
  double value = std::ldexp(static_cast<double>(size - lead),
                            layout.least_exponent() + std::max(field - 1, 0));
  if (size >= layout.infinity()) value = size == layout.infinity() ? INFINITY : NAN;
  return (bits & layout.sign()) != 0 ? -value : value;
}

U64 round_double(double value, Format format, Rounding rounding) {
  const Layout layout = layout_of(format);
  if (std::isnan(value)) return nan_of(format);
  if (std::isinf(value)) return (value < 0 ? layout.sign() : 0) | layout.infinity();
  constexpr int kDigits = 53;
  int exponent = 0;
  const double fraction = std::frexp(std::abs(value), &exponent);
  return round_scaled(std::signbit(value), static_cast<U64>(std::ldexp(fraction, kDigits)),
                      exponent - kDigits, layout, rounding);
}

U64 round_integer(bool is_negative, U64 magnitude, Format format, Rounding rounding) {
  return round_scaled(is_negative, magnitude, 0, layout_of(format), rounding);
}

std::optional<U64> bits_of_literal(const Operand& literal, Type type) {
  if (literal.kind == Operand::kInteger) {
    if (type == kPredicate) return literal.number != 0 ? ~U64{0} : 0;
    return type.is_integer() ? std::optional(literal.number) : std::nullopt;
  }
  if (literal.kind != Operand::kSingle && literal.kind != Operand::kDouble) return std::nullopt;
  const Type own = literal.kind == Operand::kSingle ? kF32 : kF64;
  if (type == own || type == Type{Type::kBits, own.bits}) return literal.number;
  if (type != kF32 && type != kF64) return std::nullopt;
  return round_double(to_double(literal.number, format_of(own)), format_of(type),
                      Rounding::kNearest);
}

}  // namespace driftlock::ptx
