// Comparisons, and choices by them.

#include "src/checker/ptx/instructions/floats.hpp"
#include "src/checker/ptx/instructions/integers.hpp"

namespace driftlock::ptx {
namespace {

/// In the order of their modifiers below. The unordered ones hold if either side is a NaN.
enum Relation : unsigned {
  kEqual,
  kUnequal,
  kLess,
  kAtMost,
  kGreater,
  kAtLeast,
  kUnordered,  ///< Added to any of the above.
  kBothNumbers = 2 * kUnordered,
  kEitherNan,
};

unsigned take_relation(Decoder& d, Type type) {
  if (type.kind == Type::kUnsigned) {
    if (const auto choice = d.take_one_of({"lo", "ls", "hi", "hs"})) return kLess + *choice;
  }
  if (!type.is_float()) return d.require_one_of({"eq", "ne", "lt", "le", "gt", "ge"});
  return d.require_one_of(
      {"eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan"});
}

Value negation_of(Decoder& d, Value predicate) {
  return d.apply([](U32 a) { return ~a; }, predicate);
}

/// With `kSpare`, so many of the integers' upper bits do not count.
template <class T, unsigned kSpare>
T counted(T value) {
  if constexpr (kSpare > 0) return value << kSpare;
  return value;
}

template <class T, unsigned kSpare = 0>
Value compared(Decoder& d, unsigned relation, Value a, Value b) {
  if (relation < kBothNumbers && relation % kUnordered >= kGreater)
    return compared<T, kSpare>(d, relation - (kGreater - kLess), b, a);
  if (relation == kEqual)
    return d.apply([](T x, T y) { return counted<T, kSpare>(x) == counted<T, kSpare>(y); }, a, b);
  if (relation == kLess)
    return d.apply([](T x, T y) { return counted<T, kSpare>(x) < counted<T, kSpare>(y); }, a, b);
  if (relation == kAtMost)
    return d.apply([](T x, T y) { return counted<T, kSpare>(x) <= counted<T, kSpare>(y); }, a, b);
  if constexpr (std::is_floating_point_v<T>) {
    switch (relation) {
      case kUnequal: return d.apply([](T x, T y) -> bool { return (x < y) | (y < x); }, a, b);
      case kUnordered + kEqual: return negation_of(d, compared<T>(d, kUnequal, a, b));
      case kUnordered + kLess: return d.apply([](T x, T y) { return !(y <= x); }, a, b);
      case kUnordered + kAtMost: return d.apply([](T x, T y) { return !(y < x); }, a, b);
      case kBothNumbers: return d.apply([](T x, T y) -> bool { return (x <= y) | (y < x); }, a, b);
      case kEitherNan: return negation_of(d, compared<T>(d, kBothNumbers, a, b));
      default: break;
    }
  }
  return d.apply([](T x, T y) { return counted<T, kSpare>(x) != counted<T, kSpare>(y); }, a, b);
}

/// The predicate for sources 1 and 2, or one for each half of a pair.
std::vector<Value> compare_sources(Decoder& d, Type type) {
  const unsigned relation = take_relation(d, type);
  if (!type.is_float()) {
    d.require_type(type.is_integer() && type.bits >= 16);
    const Value a = d.read(1, type);
    const Value b = d.read(2, type);
    if (type.bits == 16)
      return {type.is_signed() ? compared<S32, 16>(d, relation, a, b)
                               : compared<U32, 16>(d, relation, a, b)};
    return {as_integer(type, [&]<class T>(T) { return compared<T>(d, relation, a, b); })};
  }
  const bool flushes = d.take("ftz");
  const Format format = format_of(type);
  const auto read = [&](std::size_t index, unsigned half) {
    Value value = half_of(d, d.read(index, type), half);
    if (flushes) value = flushed(d, value, format);
    return type.bits == 16 ? converted(d, value, format, Format::kSingle) : value;
  };
  std::vector<Value> predicates;
  for (unsigned half = 0; half < (type.is_pair ? 2 : 1); ++half) {
    const Value a = read(1, half);
    const Value b = read(2, half);
    predicates.push_back(as_float(a, [&]<class T>(T) { return compared<T>(d, relation, a, b); }));
  }
  return predicates;
}

/// With `.and`, `.or` or `.xor`, a fourth operand joins in.
void combine_with_operand(Decoder& d, std::vector<Value>& predicates) {
  const std::optional<unsigned> logic = d.take_one_of({"and", "or", "xor"});
  if (!logic) return;
  const Value other = d.read(3, kPredicate);
  for (Value& each : predicates) {
    each = logic == 0   ? d.apply([](U32 a, U32 b) { return a & b; }, each, other)
           : logic == 1 ? d.apply([](U32 a, U32 b) { return a | b; }, each, other)
                        : d.apply([](U32 a, U32 b) { return a ^ b; }, each, other);
  }
}

void set_predicate(Decoder& d) {
  std::vector<Value> predicates = compare_sources(d, d.take_type());
  const Operand& result = d.operand(0);
  const bool has_two = result.kind == Operand::kEither;
  if (has_two && predicates.size() == 1) predicates.push_back(negation_of(d, predicates[0]));
  combine_with_operand(d, predicates);
  d.write(has_two ? result.items[0] : result, kPredicate, predicates[0]);
  if (has_two) d.write(result.items[1], kPredicate, predicates[1]);
}

/// Truth is 1 for a floating-point result, and all ones for an integer.
void set_number(Decoder& d) {
  const Type result = d.take_type();
  const Type type = d.take_type();
  d.require_type(result != kPredicate && result.bits >= 16 && result.bits <= 32 &&
                 (type.is_pair ? result.is_pair || (result.is_integer() && result.bits == 32)
                               : !result.is_pair));
  std::vector<Value> values = compare_sources(d, type);
  combine_with_operand(d, values);
  const U64 truth =
      result.is_float() ? round_double(1, format_of(result), Rounding::kNearest) : ~0U;
  for (Value& each : values) each = selected(d, each, d.literal(truth), d.literal(0));
  d.write(0, result, type.is_pair ? pair_of(d, values[0], values[1]) : values[0]);
}

void select_by_predicate(Decoder& d) {
  const Type type = d.take_type();
  d.write(0, type, selected(d, d.read(3, kPredicate), d.read(1, type), d.read(2, type)));
}

void select_by_sign(Decoder& d) {
  const Type type = d.take_type();
  const Type chooser = d.take_type();
  d.require_type(chooser == kS32 || chooser == kF32);
  Value sign = d.read(3, chooser);
  if (chooser == kF32 && d.take("ftz")) sign = flushed(d, sign, Format::kSingle);
  const Value holds = chooser == kS32 ? compared<S32>(d, kAtLeast, sign, d.literal(0))
                                      : compared<float>(d, kAtLeast, sign, d.literal(0));
  d.write(0, type, selected(d, holds, d.read(1, type), d.read(2, type)));
}

}  // namespace

Instructions comparison_instructions() {
  return {{"setp", set_predicate},
          {"set", set_number},
          {"selp", select_by_predicate},
          {"slct", select_by_sign}};
}

}  // namespace driftlock::ptx
