#pragma once

// How the entropy coder turns numbers into symbols. Like all of this folder it is part of the
// format: any change needs a new kEncodedVersion.

#include <driftlock/core/portability.hpp>

#include <bit>
#include <cstdint>

namespace driftlock::entropy {

/// No table has more.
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

  /// A double's exponent and leading fraction bits are just that, and quicker to get than a count
  /// of leading zeros on some processors.
  DRIFTLOCK_FORMULA static std::uint32_t symbol_of(std::uint32_t value) {
    const auto leading =
        static_cast<std::uint32_t>(as_double(at_least(value, kPerOctave)) >> kDroppedBits);
    return at_most(value, leading - (1021 + kBits) * kPerOctave);
  }
  DRIFTLOCK_FORMULA static std::uint32_t tail_bits(std::uint32_t symbol) {
    return at_least(symbol, kPerOctave) / kPerOctave - 1;
  }
  /// Not zero if the tail is not.
  DRIFTLOCK_FORMULA static std::uint64_t tail_mark(std::uint32_t value) {
    return as_double(value) << (64 - kDroppedBits);
  }
  /// With a tail of zeros.
  DRIFTLOCK_FORMULA static std::uint32_t value_of(std::uint32_t symbol) {
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): symbol < kSymbols.
    return (symbol - tail_bits(symbol) * kPerOctave) << tail_bits(symbol);
  }

 private:
  static constexpr std::uint32_t kDroppedBits = 53 - kBits;

  DRIFTLOCK_FORMULA static std::uint64_t as_double(std::uint32_t value) {
    return std::bit_cast<std::uint64_t>(static_cast<double>(value));
  }
};

// The first two lose nothing of what the default truncation leaves.
using ChargeScale = Scale<4>;
using WidthScale = Scale<3>;
using NumberScale = Scale<3>;

/// Takes a difference modulo 2^kBits to 0, -1, 1, -2, ... = 0, 1, 2, 3, ..., and back.
template <std::uint32_t kBits>
DRIFTLOCK_FORMULA std::uint32_t folded(std::uint32_t difference) {
  return (difference << 1 ^ (0U - (difference >> (kBits - 1)))) & ((1U << kBits) - 1);
}
template <std::uint32_t kBits>
DRIFTLOCK_FORMULA std::uint32_t unfolded(std::uint32_t number) {
  return (number >> 1 ^ (0U - (number & 1))) & ((1U << kBits) - 1);
}

}  // namespace driftlock::entropy
