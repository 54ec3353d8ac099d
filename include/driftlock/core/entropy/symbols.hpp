#pragma once

// How numbers become symbols, in step 2 of docs/entropy-coding.md. This folder and src/core/entropy
// are part of the stored format, so a change to what they compute needs a new kEncodedVersion.

#include <driftlock/base/portability.hpp>

#include <bit>
#include <cstdint>

namespace driftlock::entropy {

/// Every table has room for this many symbols.
inline constexpr std::uint32_t kSymbols = 128;

DRIFTLOCK_FORMULA std::uint32_t bit_length(std::uint32_t value) {
  return value == 0 ? 0 : 32 - __builtin_clz(value);
}
DRIFTLOCK_FORMULA std::uint32_t at_most(std::uint32_t value, std::uint32_t limit) {
  return value < limit ? value : limit;
}
DRIFTLOCK_FORMULA std::uint32_t at_least(std::uint32_t value, std::uint32_t limit) {
  return value > limit ? value : limit;
}

/// A symbol holds a number's length and its leading `kBits` bits, so symbols ascend about as the
/// logarithm does. The remaining bits are its tail.
template <std::uint32_t kBits>
struct Scale {
  static constexpr std::uint32_t kPerOctave = 1U << (kBits - 1);

  /// A double's exponent and first fraction bits are a number's length and leading bits. On some
  /// processors, converting to a double is quicker than counting leading zeros.
  DRIFTLOCK_FORMULA static std::uint32_t symbol_of(std::uint32_t value) {
    const auto leading =
        static_cast<std::uint32_t>(as_double(at_least(value, kPerOctave)) >> kDroppedBits);
    return at_most(value, leading - (kExponentBias - 2 + kBits) * kPerOctave);
  }
  DRIFTLOCK_FORMULA static std::uint32_t tail_bits(std::uint32_t symbol) {
    return at_least(symbol, kPerOctave) / kPerOctave - 1;
  }
  /// The result is zero exactly if the value's tail is all zeros.
  DRIFTLOCK_FORMULA static std::uint64_t tail_mark(std::uint32_t value) {
    return as_double(value) << (64 - kDroppedBits);
  }
  /// The number that has this symbol and a tail of zeros.
  DRIFTLOCK_FORMULA static std::uint32_t value_of(std::uint32_t symbol) {
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): symbol < kSymbols.
    return (symbol - tail_bits(symbol) * kPerOctave) << tail_bits(symbol);
  }

 private:
  // These two describe an IEEE 754 double.
  static constexpr std::uint32_t kExponentBias = 1023;
  static constexpr std::uint32_t kSignificantBits = 53;
  static constexpr std::uint32_t kDroppedBits = kSignificantBits - kBits;

  DRIFTLOCK_FORMULA static std::uint64_t as_double(std::uint32_t value) {
    return std::bit_cast<std::uint64_t>(static_cast<double>(value));
  }
};

// The symbols of charges and widths hold as many bits as the default truncation keeps.
using ChargeScale = Scale<4>;
using WidthScale = Scale<3>;
using NumberScale = Scale<3>;

/// Gives the differences 0, -1, 1, -2 and so on, modulo 2^kBits, the numbers 0, 1, 2, 3 and so on.
/// `unfolded` goes back.
template <std::uint32_t kBits>
DRIFTLOCK_FORMULA std::uint32_t folded(std::uint32_t difference) {
  return (difference << 1 ^ (0U - (difference >> (kBits - 1)))) & ((1U << kBits) - 1);
}
template <std::uint32_t kBits>
DRIFTLOCK_FORMULA std::uint32_t unfolded(std::uint32_t number) {
  return (number >> 1 ^ (0U - (number & 1))) & ((1U << kBits) - 1);
}

}  // namespace driftlock::entropy
