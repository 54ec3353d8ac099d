#pragma once

// Floating-point numbers of any of PTX's formats, in software.

#include "src/checker/ptx/syntax/syntax.hpp"

namespace driftlock::ptx {

/// In the order of the modifiers `rn`, `rz`, `rm` and `rp`.
enum class Rounding : std::uint8_t { kNearest, kTowardZero, kDown, kUp };

enum class Format : std::uint8_t { kHalf, kBrain, kSingle, kDouble };

/// Of a floating-point type, or of each half of a pair.
Format format_of(Type type);

/// What every operation gives in place of a NaN.
U64 nan_of(Format format);

/// This is exact.
double to_double(U64 bits, Format format);
U64 round_double(double value, Format format, Rounding rounding);
U64 round_integer(bool is_negative, U64 magnitude, Format format, Rounding rounding);

/// The bits that a literal has as an operand or an initial value of this type, if it can be one.
std::optional<U64> bits_of_literal(const Operand& literal, Type type);

}  // namespace driftlock::ptx
