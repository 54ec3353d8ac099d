// Logic, shifts and fields of bits.

#include "src/checker/ptx/instructions/integers.hpp"

#include <algorithm>

namespace driftlock::ptx {
namespace {

Type take_logic_type(Decoder& d) {
  return d.peek_type() == kPredicate ? d.take_type() : take_integer_type(d);
}

template <class Combine>
void combine(Decoder& d) {
  const Type type = take_logic_type(d);
  const Value a = d.read(1, type);
  const Value b = d.read(2, type);
  if (type == kPredicate)
    d.flow = Combine()(1, 1) == 0   ? Flow::kArithmetic
             : Combine()(0, 1) == 0 ? Flow::kAnd
                                    : Flow::kOr;
  d.write(0, type, as_unsigned(a, [&]<class T>(T) {
            return d.apply([](T x, T y) -> T { return Combine()(x, y); }, a, b);
          }));
}

void complement(Decoder& d) {
  const Type type = take_logic_type(d);
  const Value a = d.read(1, type);
  d.write(0, type, as_unsigned(a, [&]<class T>(T) { return d.apply([](T x) { return ~x; }, a); }));
}

void test_for_zero(Decoder& d) {
  const Type type = take_integer_type(d);
  const Value a = d.read_extended(1, type);
  d.write(0, type, as_unsigned(a, [&]<class T>(T) {
            return d.apply([](T x) -> T { return x == 0 ? 1 : 0; }, a);
          }));
}

void look_up_logic(Decoder& d) {
  const Type type = take_integer_type(d, 32, 32);
  const auto look_up = [](U32 a, U32 b, U32 c, U32 table) {
    U32 result = 0;
    for (unsigned row = 0; row < 8; ++row) {
      const U32 matches =
          ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
      result |= matches & (0 - (table >> row & 1));
    }
    return result;
  };
  d.write(0, type,
          d.apply(look_up, d.read(1, type), d.read(2, type), d.read(3, type), d.read(4, type)));
}

// A count beyond the width shifts all bits out.

/// Compilers also shift ahead of a test that would forbid it, so this is only a clue.
void note_wide_shift(Decoder& d, Type type) {
  const Value count = d.read(2, kU32);
  if (!d.is_for_program() || d.literal_of(count) || type.bits < 32) return;
  d.complain_where(d.apply([](U32 n, U32 bits) { return n >= bits; }, count, d.literal(type.bits)),
                   {HazardKind::kUndefinedArithmetic, Severity::kClue, emulator::kWideShiftText});
}

void shift_left(Decoder& d) {
  const Type type = take_integer_type(d);
  note_wide_shift(d, type);
  const Value a = d.read(1, type);
  const Value count = d.resized(d.read(2, kU32), a.is_wide);
  const Value shifted = as_unsigned(a, [&]<class T>(T) {
    return d.apply(
        [](T x, T n) { return (x << n % (8 * sizeof x)) & (n < 8 * sizeof x ? ~T{0} : 0); }, a,
        count);
  });
  if (const U64 known = d.literal_of(count).value_or(64); known < 32)
    d.note_product(a.is_wide ? Indexing::kWide : Indexing::kNarrow, U64{1} << known);
  d.write(0, type, shifted);
}

void shift_right(Decoder& d) {
  const Type type = take_integer_type(d);
  note_wide_shift(d, type);
  const Value a = d.read_extended(1, type);
  const Value count = d.resized(d.read(2, kU32), a.is_wide);
  d.write(0, type, as_integer(type, [&]<class T>(T) {
            return d.apply(
                [](T x, Stored<T> n) {
                  constexpr Stored<T> kLast = 8 * sizeof x - 1;
                  const T shifted = x >> (n < kLast ? n : kLast);
                  return std::is_signed_v<T> || n <= kLast ? shifted : 0;
                },
                a, count);
          }));
}

/// Brings a count of bits into the range that `.clamp` or `.wrap` asks for.
Value read_count(Decoder& d, std::size_t index, bool wraps) {
  const Value count = d.read(index, kU32);
  return wraps ? d.apply([](U32 n) { return n & 31; }, count)
               : d.apply([](U32 n) { return std::min(n, 32U); }, count);
}

void shift_funnel(Decoder& d) {
  const bool is_left = d.require_one_of({"r", "l"}) == 1;
  const Value count = read_count(d, 3, d.require_one_of({"clamp", "wrap"}) == 1);
  const Type type = take_integer_type(d, 32, 32);
  const Value both = d.apply([](U32 low, U32 high) { return U64{high} << 32 | low; },
                             d.read(1, type), d.read(2, type));
  d.write(
      0, type,
      is_left
          ? d.apply([](U64 x, U32 n) { return static_cast<U32>(x << (n & 63) >> 32); }, both, count)
          : d.apply([](U64 x, U32 n) { return static_cast<U32>(x >> (n & 63)); }, both, count));
}

void make_mask(Decoder& d) {
  const bool wraps = d.require_one_of({"clamp", "wrap"}) == 1;
  const Type type = take_integer_type(d, 32, 32);
  const auto mask = [](U32 start, U32 width) {
    return static_cast<U32>(~(~U64{0} << (width & 63)) << (start & 63));
  };
  d.write(0, type, d.apply(mask, read_count(d, 1, wraps), read_count(d, 2, wraps)));
}

template <bool kCountsOnes>
void count_bits(Decoder& d) {
  const Value a = d.read(1, take_integer_type(d, 32));
  d.write(0, kU32, as_unsigned(a, [&]<class T>(T) {
            return d.apply(
                [](T x) -> U32 { return kCountsOnes ? std::popcount(x) : std::countl_zero(x); }, a);
          }));
}

/// The highest bit that is not a sign bit, or all ones if there is none.
void find_bit(Decoder& d) {
  const bool gives_shift = d.take("shiftamt");
  const Type type = take_integer_type(d, 32);
  const Value a = d.read(1, type);
  const Value shift = as_integer(type, [&]<class T>(T) {
    return d.apply(
        [](T x) -> U32 {
          const Stored<T> bits = std::cmp_less(x, 0) ? ~x : x;
          return bits == 0 ? ~0U : std::countl_zero(bits);
        },
        a);
  });
  d.write(0, kU32,
          gives_shift ? shift
                      : d.apply([](U32 n, U32 last) { return n == ~0U ? n : last - n; }, shift,
                                d.literal(type.bits - 1)));
}

/// The position of the n-th set bit, counted up or down from a base.
void find_nth_bit(Decoder& d) {
  const Type type = take_integer_type(d, 32, 32);
  const auto find = [](U64 mask, U64 base, U64 offset, U32 /*mode*/) -> U64 {
    const S64 n = static_cast<S32>(offset);
    if (n == 0) return base < 32 && (mask >> base & 1) != 0 ? base : ~U64{0};
    S64 left = std::abs(n);
    for (U64 position = base; position<32; position += n> 0 ? 1 : -1) {
      if ((mask >> position & 1) != 0 && --left == 0) return position;
    }
    return ~U64{0};
  };
  d.write(0, type,
          d.apply_scalar(find, 0, false, {d.read(1, type), d.read(2, type), d.read(3, type)}));
}

void reverse_bits(Decoder& d) {
  const Type type = take_integer_type(d, 32);
  const Value a = d.read(1, type);
  d.write(0, type, as_unsigned(a, [&]<class T>(T) {
            return d.apply(
                [](T x) {
                  T mask = ~T{0};
                  for (unsigned width = 4 * sizeof x; width > 0; width /= 2) {
                    mask ^= mask << width;
                    x = (x >> width & mask) | (x << width & ~mask);
                  }
                  return x;
                },
                a);
          }));
}

/// The lowest `count` bits.
template <class T>
T ones(U32 count) {
  return count < 8 * sizeof(T) ? ~(~T{0} << count % (8 * sizeof(T))) : ~T{0};
}

void extract_field(Decoder& d) {
  const Type type = take_integer_type(d, 32);
  const Value a = d.read(1, type);
  const Value position = d.read(2, kU32);
  const Value length = d.read(3, kU32);
  d.write(0, type, as_integer(type, [&]<class T>(T) {
            return d.apply(
                [](T x, U32 start, U32 width) {
                  constexpr U32 kLast = 8 * sizeof x - 1;
                  start &= 0xFF;
                  width &= 0xFF;
                  const auto mask = ones<Stored<T>>(width);
                  // A signed shift repeats the sign, which is what lies beyond the last bit.
                  const Stored<T> field =
                      std::is_signed_v<T> || start <= kLast ? x >> std::min(start, kLast) : 0;
                  const bool is_negative = std::is_signed_v<T> && width > 0 &&
                                           (field >> std::min(width - 1, kLast) & 1) != 0;
                  return is_negative ? field | ~mask : field & mask;
                },
                a, position, length);
          }));
}

void insert_field(Decoder& d) {
  const Type type = take_integer_type(d, 32);
  const Value field = d.read(1, type);
  const Value base = d.read(2, type);
  const Value position = d.read(3, kU32);
  const Value length = d.read(4, kU32);
  d.write(0, type, as_unsigned(base, [&]<class T>(T) {
            return d.apply(
                [](T x, T into, U32 start, U32 width) {
                  const U32 shift = start % (8 * sizeof x);
                  const T mask = (start & 0xFF) == shift ? ones<T>(width & 0xFF) << shift : 0;
                  return (into & ~mask) | (x << shift & mask);
                },
                field, base, position, length);
          }));
}

/// Each hexadecimal digit of the selector picks one of eight bytes, or with its top bit that byte's
/// sign. A mode picks the selector from four, by the last two bits of the operand.
void permute_bytes(Decoder& d) {
  constexpr std::array<U64, 6> kSelectors{0x6543'5432'4321'3210, 0x0123'7012'6701'5670,
                                          0x3333'2222'1111'0000, 0x3333'3222'3211'3210,
                                          0x3210'2210'1110'0000, 0x3232'1010'3232'1010};
  const Type type = take_integer_type(d, 32, 32);
  Value selector = d.read(3, type);
  if (const auto mode = d.take_one_of({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"})) {
    selector =
        d.apply([](U64 four, U32 which) { return static_cast<U32>(four >> 16 * (which & 3)); },
                d.literal(kSelectors[*mode], true), selector);
  }
  const auto permute = [](U32 low, U32 high, U32 digits) {
    U32 result = 0;
    for (unsigned i = 0; i < 4; ++i, digits >>= 4) {
      const U32 byte = ((digits & 4) != 0 ? high : low) >> 8 * (digits & 3) & 0xFF;
      result |= ((digits & 8) != 0 ? (byte >> 7) * 0xFF : byte) << 8 * i;
    }
    return result;
  };
  d.write(0, type, d.apply(permute, d.read(1, type), d.read(2, type), selector));
}

}  // namespace

Instructions bit_instructions() {
  return {{"and", combine<std::bit_and<>>},
          {"or", combine<std::bit_or<>>},
          {"xor", combine<std::bit_xor<>>},
          {"not", complement},
          {"cnot", test_for_zero},
          {"lop3", look_up_logic},
          {"shl", shift_left},
          {"shr", shift_right},
          {"shf", shift_funnel},
          {"bmsk", make_mask},
          {"popc", count_bits<true>},
          {"clz", count_bits<false>},
          {"bfind", find_bit},
          {"fns", find_nth_bit},
          {"brev", reverse_bits},
          {"bfe", extract_field},
          {"bfi", insert_field},
          {"prmt", permute_bytes}};
}

}  // namespace driftlock::ptx
