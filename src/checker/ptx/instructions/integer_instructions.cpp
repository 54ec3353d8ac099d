// Integer arithmetic. Sums and products wrap, so they are worked without a sign where they can be.

#include "src/checker/ptx/instructions/integers.hpp"

#include <algorithm>

namespace driftlock::ptx {
namespace {

Value saturating_sum(Decoder& d, Type type, Value a, Value b, bool subtracts) {
  d.require_type(type == kS32);
  const auto sum = [](U64 x, U64 y, U64 /*c*/, U32 negates) -> U64 {
    const S64 second = static_cast<S32>(y);
    return std::clamp<S64>(static_cast<S32>(x) + (negates != 0 ? -second : second), INT32_MIN,
                           INT32_MAX);
  };
  return d.apply_scalar(sum, subtracts ? 1 : 0, false, {a, b});
}

/// Writes `a + b + carry`, and with `.cc` sets the flag.
void write_with_carry(Decoder& d, Type type, Value a, Value b, Value carry, bool sets_flag) {
  d.require_type(type.bits >= 32);
  const Value sum = as_unsigned(a, [&]<class T>(T) {
    return d.apply([](T x, T y, U32 c) { return static_cast<T>(x + y + c); }, a, b, carry);
  });
  if (sets_flag) {
    d.assign(d.carry(), as_unsigned(a, [&]<class T>(T) {
               return d.apply(
                   [](T x, T s, U32 c) -> U32 { return (c != 0 ? s <= x : s < x) ? 1 : 0; }, a, sum,
                   carry);
             }));
  }
  d.write(0, type, sum);
}

/// The hardware subtracts by adding the complement and 1, so a set flag means "no borrow".
template <bool kSubtracts, bool kTakesCarry>
void add(Decoder& d) {
  const Type type = take_integer_type(d);
  const Value a = d.read(1, type);
  const Value b = d.read(2, type);
  if (const bool sets_flag = d.take("cc"); sets_flag || kTakesCarry) {
    const Value addend =
        kSubtracts ? as_unsigned(b, [&]<class T>(T) { return d.apply([](T x) { return ~x; }, b); })
                   : b;
    return write_with_carry(d, type, a, addend,
                            kTakesCarry ? d.carry() : d.literal(kSubtracts ? 1 : 0), sets_flag);
  }
  if (d.take("sat")) return d.write(0, type, saturating_sum(d, type, a, b, kSubtracts));
  if (!kSubtracts) return d.write(0, type, d.sum_of(a, b));
  d.write(0, type, as_unsigned(a, [&]<class T>(T) {
            return d.apply([](T x, T y) { return x - y; }, a, b);
          }));
}

enum class Part { kLow, kHigh, kWide };

Value low_product(Decoder& d, Value a, Value b) {
  const Value product =
      as_unsigned(a, [&]<class T>(T) { return d.apply([](T x, T y) { return x * y; }, a, b); });
  if (const std::optional<U64> scale = d.literal_of(b))
    d.note_product(a.is_wide ? Indexing::kWide : Indexing::kNarrow, *scale);
  return product;
}

Value product_of(Decoder& d, Type type, Part part) {
  if (part == Part::kLow) return low_product(d, d.read(1, type), d.read(2, type));
  const Value a = d.read_extended(1, type);
  const Value b = d.read_extended(2, type);
  if (type.bits == 16) {
    const Value whole = low_product(d, a, b);
    return part == Part::kWide ? whole : d.apply([](U32 x) { return x >> 16; }, whole);
  }
  if (type.bits == 32) {
    const Value whole = type.is_signed() ? d.apply([](S32 x, S32 y) { return S64{x} * y; }, a, b)
                                         : d.apply([](U32 x, U32 y) { return U64{x} * y; }, a, b);
    if (const std::optional<U64> scale = d.literal_of(b)) {
      d.note_product(type.is_signed() ? Indexing::kSigned : Indexing::kUnsigned,
                     type.is_signed() ? static_cast<S32>(*scale) : *scale);
    }
    return part == Part::kWide ? whole
                               : d.apply([](U64 x) { return static_cast<U32>(x >> 32); }, whole);
  }
  d.require_type(part == Part::kHigh);
  return type.is_signed()
             ? d.apply([](S64 x, S64 y) { return static_cast<U64>(__int128_t{x} * y >> 64); }, a, b)
             : d.apply([](U64 x, U64 y) { return static_cast<U64>(__uint128_t{x} * y >> 64); }, a,
                       b);
}

Type result_type(Type type, Part part) {
  return {type.kind, static_cast<std::uint8_t>(part == Part::kWide ? 2 * type.bits : type.bits)};
}

void multiply(Decoder& d) {
  const auto part = static_cast<Part>(d.require_one_of({"lo", "hi", "wide"}));
  const Type type = take_integer_type(d);
  d.write(0, result_type(type, part), product_of(d, type, part));
}

template <bool kTakesCarry>
void multiply_add(Decoder& d) {
  const auto part = static_cast<Part>(d.require_one_of({"lo", "hi", "wide"}));
  const Type type = take_integer_type(d);
  if (part == Part::kLow && type.bits <= 32 && !kTakesCarry && !d.has("cc")) {
    return d.write(0, type,
                   d.apply([](U32 a, U32 b, U32 c) { return a * b + c; }, d.read(1, type),
                           d.read(2, type), d.read(3, type)));
  }
  const Value product = product_of(d, type, part);
  const Type result = result_type(type, part);
  const Value addend = d.read(3, result);
  if (const bool sets_flag = d.take("cc"); sets_flag || kTakesCarry) {
    return write_with_carry(d, result, product, addend, kTakesCarry ? d.carry() : d.literal(0),
                            sets_flag);
  }
  d.write(0, result,
          part == Part::kHigh && d.take("sat") ? saturating_sum(d, type, product, addend, false)
                                               : d.sum_of(product, addend));
}

/// Of the 48 bits that two numbers of 24 give, `.lo` takes the lowest 32 and `.hi` the highest.
template <bool kAdds>
void multiply_24(Decoder& d) {
  const bool is_high = d.require_one_of({"lo", "hi"}) == 1;
  const Type type = take_integer_type(d, 32, 32);
  const auto multiply_low_bits = [](U64 x, U64 y, U64 /*c*/, U32 mode) -> U64 {
    const auto extend = [&](U64 v) {
      return (mode & 1) != 0 ? static_cast<S64>(v << 40) >> 40 : static_cast<S64>(v & 0xFFFFFF);
    };
    return extend(x) * extend(y) >> (mode & 16);
  };
  Value result = d.apply_scalar(multiply_low_bits, (type.is_signed() ? 1 : 0) | (is_high ? 16 : 0),
                                false, {d.read(1, type), d.read(2, type)});
  if (kAdds) {
    const Value addend = d.read(3, type);
    result = is_high && d.take("sat") ? saturating_sum(d, type, result, addend, false)
                                      : d.sum_of(result, addend);
  }
  d.write(0, type, result);
}

/// PTX leaves division by zero open. It gives all ones here, and does not trap.
template <class T, bool kGivesRest>
T divided(T a, T b) {
  if (b == 0) return static_cast<T>(-1);
  if (std::is_signed_v<T> && b == static_cast<T>(-1))
    return kGivesRest ? 0 : static_cast<T>(0 - static_cast<Stored<T>>(a));
  return kGivesRest ? a % b : a / b;
}

template <class T, bool kGivesRest>
void run_division(Context& context, const Op& op) {
  const auto& a = context.at<Stored<T>>(op.slots[1]);
  const auto& b = context.at<Stored<T>>(op.slots[2]);
  auto& result = context.at<Stored<T>>(op.slots[0]);
  for_each_lane(context.active,
                [&](unsigned lane) { result[lane] = divided<T, kGivesRest>(a[lane], b[lane]); });
}

template <bool kGivesRest>
void divide(Decoder& d) {
  const Type type = take_integer_type(d);
  const Value a = d.read_extended(1, type);
  const Value b = d.read_extended(2, type);
  if (d.is_for_program() && d.literal_of(b).value_or(0) == 0) {
    d.complain_where(
        as_unsigned(b, [&]<class T>(T) { return d.apply([](T x) { return x == 0; }, b); }),
        {HazardKind::kUndefinedArithmetic, Severity::kWarning,
         "an integer is divided by zero; a GPU goes on with an unspecified value"});
  }
  d.write(0, type, as_integer(type, [&]<class T>(T) {
            return d.compute(plain<chained<run_division<T, kGivesRest>>>(), a.is_wide, {a, b});
          }));
}

template <bool kIsMaximum>
void choose(Decoder& d) {
  const Type type = take_integer_type(d);
  const Value a = d.read_extended(1, type);
  const Value b = d.read_extended(2, type);
  d.write(0, type, as_integer(type, [&]<class T>(T) {
            return d.apply([](T x, T y) { return (kIsMaximum ? x > y : x < y) ? x : y; }, a, b);
          }));
}

template <bool kNegates>
void change_sign(Decoder& d) {
  const Type type = take_integer_type(d);
  d.require_type(type.is_signed());
  const Value a = d.read_extended(1, type);
  d.write(0, type, as_unsigned(a, [&]<class T>(T) {
            return d.apply([](T x) { return kNegates || x > ~T{0} / 2 ? 0 - x : x; }, a);
          }));
}

void add_distance(Decoder& d) {
  const Type type = take_integer_type(d);
  const Value a = d.read_extended(1, type);
  const Value b = d.read_extended(2, type);
  const Value distance = as_integer(type, [&]<class T>(T) {
    return d.apply(
        [](T x, T y) { return x < y ? to_lane(y) - to_lane(x) : to_lane(x) - to_lane(y); }, a, b);
  });
  d.write(0, type, d.sum_of(distance, d.read(3, type)));
}

/// `kBits` is the size of the first source's numbers. The second has bytes.
template <unsigned kBits>
void add_dot_product(Decoder& d) {
  const bool is_high = kBits == 16 && d.require_one_of({"lo", "hi"}) == 1;
  const Type a = take_integer_type(d, 32, 32);
  const Type b = take_integer_type(d, 32, 32);
  const auto dot = [](U64 x, U64 y, U64 sum, U32 mode) -> U64 {
    const auto part = [](U64 word, unsigned bits, unsigned index, bool is_signed) {
      const U64 high = word >> (index * bits) << (64 - bits);
      return is_signed ? static_cast<U64>(static_cast<S64>(high) >> (64 - bits))
                       : high >> (64 - bits);
    };
    for (unsigned i = 0; i < 32 / kBits; ++i)
      sum += part(x, kBits, i, (mode & 1) != 0) * part(y, 8, i + (mode & 2), (mode & 4) != 0);
    return sum;
  };
  const U32 mode = (a.is_signed() ? 1 : 0) | (is_high ? 2 : 0) | (b.is_signed() ? 4 : 0);
  d.write(0, kU32, d.apply_scalar(dot, mode, false, {d.read(1, a), d.read(2, b), d.read(3, kU32)}));
}

}  // namespace

Instructions integer_instructions() {
  return {{"add", add<false, false>},
          {"addc", add<false, true>},
          {"sub", add<true, false>},
          {"subc", add<true, true>},
          {"mul", multiply},
          {"mad", multiply_add<false>},
          {"madc", multiply_add<true>},
          {"mul24", multiply_24<false>},
          {"mad24", multiply_24<true>},
          {"div", divide<false>},
          {"rem", divide<true>},
          {"min", choose<false>},
          {"max", choose<true>},
          {"abs", change_sign<false>},
          {"neg", change_sign<true>},
          {"sad", add_distance},
          {"dp4a", add_dot_product<8>},
          {"dp2a", add_dot_product<16>}};
}

}  // namespace driftlock::ptx
