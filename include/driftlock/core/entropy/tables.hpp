#pragma once

// A frame's frequency tables, from step 4 of docs/entropy-coding.md. Every back end counts the
// symbols itself, and has the host make the tables from those counts.

#include <driftlock/base/memory.hpp>
#include <driftlock/core/entropy/symbols.hpp>

namespace driftlock::entropy {

// The coder is rANS, with 32-bit states that give and take 16 bits at a time. Two states take the
// symbols in turn, so that a processor can work on both at once.

/// A table divides 2^kFrequencyBits slots among its symbols.
inline constexpr std::uint32_t kFrequencyBits = 13;
/// The states start at this value, and never fall below it.
inline constexpr std::uint32_t kLowestState = 1U << 16;
/// A chunk ends with its two states, which take this many 16-bit words.
inline constexpr std::uint32_t kStateWords = 4;
/// This many slots share an entry of `first_symbol`.
inline constexpr std::uint32_t kSlotsPerEntry = (1U << kFrequencyBits) / kSymbols;

/// The slots of one symbol.
struct Range {
  std::uint16_t start, frequency;
};

/// Each array has kSymbols entries for each table.
struct Tables {
  /// The weights are what the stream stores. They are about the square roots of the counts.
  HostArray<std::uint8_t> weight;
  HostArray<Range> range;
  /// The symbols that own every kSlotsPerEntry-th slot. A decoder's search for a slot starts there.
  HostArray<std::uint8_t> first_symbol;

  static Tables from_counts(ConstSpan<std::uint32_t> counts);
  static Tables from_weights(HostArray<std::uint8_t> weight);
};

}  // namespace driftlock::entropy
