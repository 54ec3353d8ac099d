#pragma once

#include "src/checker/tests/instructions/launch.hpp"

#include <string_view>

namespace driftlock::instructions {

enum class Kind {
  kNone,   ///< The form has no such operand.
  kFlag,   ///< It is 0 or 1.
  kCount,  ///< A shift, a bit's position or a field's length.
  kLanes,  ///< A bit for each thread of a block.
  kClamp,  ///< A shuffle's clamp and segment mask.
  kInteger,
  kFloat,
};

struct Type {
  std::string_view name;
  Kind kind = Kind::kNone;
  unsigned width = 0;     ///< Of one element, in bits.
  unsigned fraction = 0;  ///< A float's stored bits of significand.
  unsigned elements = 1;
};

/// Throws std::logic_error if there is none.
Type type_named(std::string_view name);

constexpr Bits low_bits(unsigned count) { return count >= 64 ? ~Bits{0} : (Bits{1} << count) - 1; }
constexpr Bits sign_bit(const Type& type) { return Bits{1} << (type.width - 1); }
constexpr Bits infinity(const Type& type) {
  return (sign_bit(type) - 1) & ~low_bits(type.fraction);
}
constexpr bool is_nan(const Type& type, Bits element) {
  return type.kind == Kind::kFloat && (element & (sign_bit(type) - 1)) > infinity(type);
}

}  // namespace driftlock::instructions
