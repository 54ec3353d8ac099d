#include "src/checker/ptx/instructions/floats.hpp"

namespace driftlock::ptx {

std::optional<Rounding> take_rounding(Decoder& decoder) {
  const std::optional<unsigned> choice = decoder.take_one_of({"rn", "rz", "rm", "rp"});
  return choice ? std::optional(static_cast<Rounding>(*choice)) : std::nullopt;
}

Value flushed(Decoder& decoder, Value value, Format format) {
  if (format == Format::kDouble) {
    return decoder.apply([](U64 a) { return (a >> 52 & 0x7FF) == 0 ? a & U64{1} << 63 : a; },
                         value);
  }
  constexpr std::array<U32, 3> kExponents{0x7C00, 0x7F80, 0x7F800000};
  return decoder.apply(
      [](U32 a, U32 exponent, U32 sign) { return (a & exponent) == 0 ? a & sign : a; }, value,
      decoder.literal(kExponents.at(static_cast<std::size_t>(format))),
      decoder.literal(format == Format::kSingle ? 0x80000000 : 0x8000));
}

Value saturated(Decoder& decoder, Value value) {
  return as_float(value, [&]<class T>(T) {
    return decoder.apply([](T a) { return a > 0 ? (a < 1 ? a : T{1}) : T{0}; }, value);
  });
}

Value converted(Decoder& decoder, Value value, Format from, Format to, Rounding rounding) {
  if (from == to) return value;
  if (from == Format::kSingle && to == Format::kDouble)
    return decoder.apply([](float a) { return canonical(double{a}); }, value);
  if (from == Format::kDouble && to == Format::kSingle && rounding == Rounding::kNearest)
    return decoder.apply([](double a) { return canonical(static_cast<float>(a)); }, value);
  const U32 mode =
      static_cast<U32>(from) | static_cast<U32>(to) << 2 | static_cast<U32>(rounding) << 4;
  return decoder.apply_scalar(
      [](U64 a, U64 /*b*/, U64 /*c*/, U32 packed) {
        return round_double(to_double(a, static_cast<Format>(packed & 3)),
                            static_cast<Format>(packed >> 2 & 3),
                            static_cast<Rounding>(packed >> 4));
      },
      mode, to == Format::kDouble, {value});
}

Value half_of(Decoder& decoder, Value value, unsigned half) {
  return half == 0 ? value : decoder.apply([](U32 a) { return a >> 16; }, value);
}

Value pair_of(Decoder& decoder, Value low, Value high) {
  return decoder.apply([](U32 a, U32 b) { return (a & 0xFFFF) | b << 16; }, low, high);
}

}  // namespace driftlock::ptx
