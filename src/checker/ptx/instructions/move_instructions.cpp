// Moves between registers, and addresses between state spaces.

#include "src/checker/ptx/instructions/integers.hpp"

namespace driftlock::ptx {
namespace {

Type part_of(Decoder& d, Type whole, std::size_t parts) {
  d.require_type(whole.kind == Type::kBits && (parts == 2 || parts == 4) &&
                 whole.bits / parts >= 8);
  return {Type::kBits, static_cast<std::uint8_t>(whole.bits / parts)};
}

Value packed(Decoder& d, Type type, const std::vector<Operand>& parts) {
  const Type part = part_of(d, type, parts.size());
  const bool is_wide = type.bits == 64;
  Value whole = d.resized(d.extended(d.read(parts[0], part), part), is_wide);
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const Value next = d.extended(d.read(parts[i], part), part);
    whole = as_unsigned(whole, [&]<class T>(T) {
      return d.apply(
          [](T low, U32 high, T shift) { return low | T{high} << shift % (8 * sizeof low); }, whole,
          next, d.literal(i * part.bits, is_wide));
    });
  }
  return whole;
}

void unpack(Decoder& d, Type type, const std::vector<Operand>& parts) {
  const Type part = part_of(d, type, parts.size());
  const Value whole = d.copy_of(d.read(1, type));
  for (std::size_t i = 0; i < parts.size(); ++i) {
    d.write(parts[i], part, as_unsigned(whole, [&]<class T>(T) {
              return d.apply(
                  [](T x, T shift) { return static_cast<U32>(x >> shift % (8 * sizeof x)); }, whole,
                  d.literal(i * part.bits, whole.is_wide));
            }));
  }
}

void move(Decoder& d) {
  const std::optional<unsigned> vector = d.take_one_of({"v2", "v4"});
  const Type type = d.take_type();
  const std::vector<Operand> to = d.elements_of(d.operand(0));
  const std::vector<Operand> from = d.elements_of(d.operand(1));
  if (!vector) {
    if (to.size() != 1) return unpack(d, type, to);
    return d.write(to[0], type, from.size() != 1 ? packed(d, type, from) : d.read(from[0], type));
  }
  if (to.size() != 2U << *vector || from.size() != to.size())
    d.fail("its vectors do not have the size that it names");
  std::vector<Value> values;  // The vectors may overlap.
  values.reserve(from.size());
  for (const Operand& element : from) values.push_back(d.copy_of(d.read(element, type)));
  for (std::size_t i = 0; i < to.size(); ++i) d.write(to[i], type, values[i]);
}

StateSpace require_space(Decoder& d) {
  const StateSpace space = d.take_space();
  if (space == StateSpace::kGeneric) d.lack("it for this state space");
  return space;
}

/// Global, constant and parameter addresses are generic already.
void convert_address(Decoder& d) {
  const bool leaves_generic = d.take("to");
  const U64 window = window_of(require_space(d));
  const Type type = take_integer_type(d, 64);
  const Value address = d.read(1, type);
  const U64 change = leaves_generic ? 0 - window : window;
  d.write(0, type, window == 0 ? address : d.sum_of(address, d.literal(change, true)));
}

void test_space(Decoder& d) {
  const StateSpace space = require_space(d);
  if (space == StateSpace::kConstant) d.lack("it for constant memory");
  const U64 start = space == StateSpace::kParameter ? kParameterWindow : window_of(space);
  const U64 bytes = space == StateSpace::kGlobal ? kSharedWindow : kWindowBytes;
  d.write(0, kPredicate,
          d.apply([](U64 address, U64 first, U64 size) { return address - first < size; },
                  d.read(1, kU64), d.literal(start, true), d.literal(bytes, true)));
}

}  // namespace

Instructions move_instructions() {
  return {{"mov", move}, {"cvta", convert_address}, {"isspacep", test_space}};
}

}  // namespace driftlock::ptx
