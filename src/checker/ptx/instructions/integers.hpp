#pragma once

// Choosing the C++ type in which an instruction on integers is worked. One of 16 bits is worked in
// 32, after its operands are extended if their upper bits matter.

#include <utility>
#include "src/checker/ptx/decoding/decoder.hpp"

namespace driftlock::ptx {

inline Type take_integer_type(Decoder& decoder, unsigned fewest_bits = 16,
                              unsigned most_bits = 64) {
  const Type type = decoder.take_type();
  decoder.require_type(type.is_integer() && type.bits >= fewest_bits && type.bits <= most_bits);
  return type;
}

/// Calls `visit(T())` with U32 or U64.
template <class Visit>
Value as_unsigned(Value value, Visit visit) {
  return value.is_wide ? visit(U64{}) : visit(U32{});
}

/// Calls `visit(T())` with U32, S32, U64 or S64.
template <class Visit>
Value as_integer(Type type, Visit visit) {
  if (type.bits == 64) return type.is_signed() ? visit(S64{}) : visit(U64{});
  return type.is_signed() ? visit(S32{}) : visit(U32{});
}

/// `a` where the predicate holds, and elsewhere `b`.
inline Value selected(Decoder& decoder, Value predicate, Value a, Value b) {
  const Flow usual = std::exchange(decoder.flow, Flow::kSelect);
  const Value chosen = as_unsigned(a, [&]<class T>(T) {
    return decoder.apply(
        [](S32 holds, T x, T y) {
          const auto mask = static_cast<T>(holds);
          return (x & mask) | (y & ~mask);
        },
        predicate, a, b);
  });
  decoder.flow = usual;
  return chosen;
}

}  // namespace driftlock::ptx
