#pragma once

// What the families of arithmetic, comparison and conversion all do with floating-point values.

#include "src/checker/ptx/decoding/decoder.hpp"
#include "src/checker/ptx/instructions/rounding.hpp"

namespace driftlock::ptx {

/// A GPU gives one NaN in single precision, whatever the operands were.
inline float canonical(float x) { return x == x ? x : std::bit_cast<float>(0x7FFFFFFFU); }
inline double canonical(double x) {
  return x == x ? x : std::bit_cast<double>(0xFFF8000000000000U);
}

/// Calls `visit(T())` with float or double, as the value is wide.
template <class Visit>
Value as_float(Value value, Visit visit) {
  return value.is_wide ? visit(double{}) : visit(float{});
}

std::optional<Rounding> take_rounding(Decoder& decoder);

/// For `.ftz`: a subnormal number becomes a zero of its sign.
Value flushed(Decoder& decoder, Value value, Format format);
/// For `.sat`: a float or a double is clamped to the range from 0 to 1, and a NaN becomes 0.
Value saturated(Decoder& decoder, Value value);
Value converted(Decoder& decoder, Value value, Format from, Format to,
                Rounding rounding = Rounding::kNearest);

/// One of the two numbers of a pair, or the only one.
Value half_of(Decoder& decoder, Value value, unsigned half);
Value pair_of(Decoder& decoder, Value low, Value high);

}  // namespace driftlock::ptx
