// `cvt`, between any two of the integer and floating-point types.

#include "src/checker/ptx/instructions/floats.hpp"
#include "src/checker/ptx/instructions/integers.hpp"

#include <algorithm>
#include <cmath>

namespace driftlock::ptx {
namespace {

/// An integer type's size and sign, as the mode of a scalar operation.
U32 mode_of(Type type) { return type.bits | (type.is_signed() ? 1 : 0); }

__int128_t clamped(__int128_t value, U32 mode) {
  const bool is_signed = (mode & 1) != 0;
  const __int128_t limit = __int128_t{1} << ((mode & 0xFE) - (is_signed ? 1 : 0));
  return std::clamp(value, is_signed ? -limit : 0, limit - 1);
}

Value clamp_integer(Decoder& d, Value value, Type from, Type to) {
  constexpr U32 kFromSigned = 0x100;
  const auto clamp = [](U64 a, U64 /*b*/, U64 /*c*/, U32 mode) {
    return static_cast<U64>(
        clamped((mode & kFromSigned) != 0 ? __int128_t{static_cast<S64>(a)} : a, mode));
  };
  return d.apply_scalar(clamp, mode_of(to) | (from.is_signed() ? kFromSigned : 0), to.bits == 64,
                        {d.resized(value, true, from.is_signed())});
}

Value integer_from_integer(Decoder& d, Type to, Type from) {
  if (d.take("sat")) return clamp_integer(d, d.read_extended(1, from), from, to);
  const Value value = to.bits > from.bits ? d.read_extended(1, from) : d.read(1, from);
  return d.resized(value, to.bits == 64, from.is_signed());
}

Value float_from_integer(Decoder& d, Type to, Type from) {
  const std::optional<Rounding> rounding = take_rounding(d);
  if (!rounding) d.lack("it without a rounding mode");
  d.take("ftz");  // No integer becomes a subnormal number.
  const Value value = d.read_extended(1, from);
  if (to == kF32 && !value.is_wide && rounding == Rounding::kNearest) {
    return from.is_signed() ? d.apply([](S32 a) { return static_cast<float>(a); }, value)
                            : d.apply([](U32 a) { return static_cast<float>(a); }, value);
  }
  if (to == kF64 && !value.is_wide && from.is_signed())
    return d.apply([](S32 a) { return static_cast<double>(a); }, value);
  if (to == kF32 && rounding == Rounding::kNearest) {
    return from.is_signed() ? d.apply([](S64 a) { return static_cast<float>(a); }, value)
                            : d.apply([](U64 a) { return static_cast<float>(a); }, value);
  }
  const auto round = [](U64 a, U64 /*b*/, U64 /*c*/, U32 mode) {
    const bool is_negative = (mode & 1) != 0 && static_cast<S64>(a) < 0;
    return round_integer(is_negative, is_negative ? 0 - a : a, static_cast<Format>(mode >> 1 & 3),
                         static_cast<Rounding>(mode >> 3));
  };
  const U32 mode = (from.is_signed() ? 1 : 0) | static_cast<U32>(format_of(to)) << 1 |
                   static_cast<U32>(*rounding) << 3;
  return d.apply_scalar(round, mode, to == kF64, {d.resized(value, true, from.is_signed())});
}

/// A float or a double that holds the source exactly.
Value read_float(Decoder& d, std::size_t index, Type type, bool flushes) {
  const Value value = d.read(index, type);
  if (type.bits == 16) return converted(d, value, format_of(type), Format::kSingle);
  return flushes && type == kF32 ? flushed(d, value, Format::kSingle) : value;
}

Value whole_number(Decoder& d, Value value, Rounding rounding) {
  return as_float(value, [&]<class T>(T) {
    switch (rounding) {
      case Rounding::kNearest: return d.apply([](T a) { return canonical(std::rint(a)); }, value);
      case Rounding::kDown: return d.apply([](T a) { return canonical(std::floor(a)); }, value);
      case Rounding::kUp: return d.apply([](T a) { return canonical(std::ceil(a)); }, value);
      default: return d.apply([](T a) { return canonical(std::trunc(a)); }, value);
    }
  });
}

/// The common case of `integer_from_float`, in a form that the compiler vectorises.
Value word_from_single(Decoder& d, Value value, Type to) {
  if (to == kS32) {
    return d.apply(
        [](float a) {
          const auto inside = static_cast<S32>(std::abs(a) < 0x1p31F ? a : 0);
          return a >= 0x1p31F ? INT32_MAX : a <= -0x1p31F ? INT32_MIN : inside;
        },
        value);
  }
  return d.apply(
      [](float a) {
        const float positive = a > 0 ? a : 0;
        const auto inside = static_cast<U32>(positive < 0x1p32F ? positive : 0);
        return a >= 0x1p32F ? UINT32_MAX : inside;
      },
      value);
}

/// PTX does not tell a cast from `__float2int_rz`, whose clamping is meant, so this is only a clue.
void note_clamping(Decoder& d, Value value, Type to) {
  const double beyond = std::ldexp(1.0, to.bits - (to.is_signed() ? 1 : 0));
  const double below = to.is_signed() ? -beyond * (1 + 0x1p-23) : -1;
  const Value is_outside = as_float(value, [&]<class T>(T) {
    const auto bound = [&](double number) {
      return d.literal(to_lane(static_cast<T>(number)), value.is_wide);
    };
    return d.apply([](T a, T low, T high) -> bool { return !((a > low) & (a < high)); }, value,
                   bound(below), bound(beyond));
  });
  d.complain_where(is_outside,
                   {HazardKind::kUndefinedArithmetic, Severity::kClue, emulator::kClampedCastText});
}

/// The result is clamped to its type. A NaN gives 0, or the sign bit alone if 64 bits are involved.
Value integer_from_float(Decoder& d, Type to, Type from) {
  const auto rounding = static_cast<Rounding>(d.require_one_of({"rni", "rzi", "rmi", "rpi"}));
  d.take("sat");
  Value value = read_float(d, 1, from, d.take("ftz"));
  if (rounding == Rounding::kTowardZero && d.is_for_program()) note_clamping(d, value, to);
  if (rounding != Rounding::kTowardZero) value = whole_number(d, value, rounding);
  if (!value.is_wide && (to == kS32 || to == kU32)) return word_from_single(d, value, to);
  constexpr U32 kNanGivesSign = 0x100;
  const auto clamp = [](U64 a, U64 /*b*/, U64 /*c*/, U32 mode) -> U64 {
    const auto number = std::bit_cast<double>(a);
    if (std::isnan(number)) return (mode & kNanGivesSign) != 0 ? U64{1} << ((mode & 0xFE) - 1) : 0;
    return clamped(static_cast<__int128_t>(std::clamp(number, -0x1p65, 0x1p65)), mode);
  };
  const Format held = value.is_wide ? Format::kDouble : Format::kSingle;
  return d.apply_scalar(clamp, mode_of(to) | (to.bits == 64 || from == kF64 ? kNanGivesSign : 0),
                        to.bits == 64, {converted(d, value, held, Format::kDouble)});
}

Value float_from_float(Decoder& d, Type to, Type from) {
  const std::optional<unsigned> to_whole = d.take_one_of({"rni", "rzi", "rmi", "rpi"});
  const std::optional<Rounding> rounding = take_rounding(d);
  if (to.bits < from.bits && !rounding) d.lack("it without a rounding mode");
  const bool flushes = d.take("ftz");
  const bool saturates = d.take("sat");
  const bool rectifies = from == kF32 && to.bits == 16 && d.take("relu");
  const auto convert = [&](std::size_t index) {
    Value value = read_float(d, index, from, flushes);
    if (to_whole) value = whole_number(d, value, static_cast<Rounding>(*to_whole));
    if (saturates) value = saturated(d, value);
    if (rectifies) value = d.apply([](float a) { return a <= 0 ? 0.0F : a; }, value);
    value = converted(d, value, value.is_wide ? Format::kDouble : Format::kSingle, format_of(to),
                      rounding.value_or(Rounding::kNearest));
    return flushes && to == kF32 ? flushed(d, value, Format::kSingle) : value;
  };
  return to.is_pair ? pair_of(d, convert(2), convert(1)) : convert(1);
}

/// Clamps two integers, and puts them side by side. Bytes go in below what a third operand holds.
void pack_integers(Decoder& d) {
  d.require_one_of({"sat"});
  const Type to = take_integer_type(d, 8, 16);
  d.require_type(d.take_type() == kS32 && (to.bits == 16 || d.take("b32")));
  const auto part = [&](std::size_t index) {
    return d.extended(clamp_integer(d, d.read(index, kS32), kS32, to), {Type::kBits, to.bits});
  };
  Value result = d.apply([](U32 high, U32 low, U32 bits) { return high << (bits & 31) | low; },
                         part(1), part(2), d.literal(to.bits));
  if (to.bits == 8) result = pair_of(d, result, d.read(3, kU32));
  d.write(0, kU32, result);
}

void convert(Decoder& d) {
  if (d.take("pack")) return pack_integers(d);
  const Type to = d.take_type();
  const Type from = d.take_type();
  d.require_type(to != kPredicate && from != kPredicate && !from.is_pair &&
                 (!to.is_pair || from == kF32));
  if (to.is_integer()) {
    return d.write(
        0, to,
        from.is_integer() ? integer_from_integer(d, to, from) : integer_from_float(d, to, from));
  }
  if (from.is_float()) return d.write(0, to, float_from_float(d, to, from));
  Value result = float_from_integer(d, to, from);
  if (d.take("sat")) {
    const Value exact = converted(d, result, format_of(to), Format::kDouble);
    result = converted(d, saturated(d, exact), Format::kDouble, format_of(to));
  }
  d.write(0, to, result);
}

}  // namespace

Instructions conversion_instructions() { return {{"cvt", convert}}; }

}  // namespace driftlock::ptx
