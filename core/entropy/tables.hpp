#pragma once

// A frame's frequency tables. Every back end counts its symbols itself, and has the host make
// these.

#include <driftlock/core/entropy/symbols.hpp>
#include <driftlock/core/memory.hpp>

namespace driftlock::entropy {

// rANS with 32-bit states that move 16 bits at a time. Two states take the symbols in turn, so that
// a processor can work on both at once.
inline constexpr std::uint32_t kFrequencyBits = 13;
inline constexpr std::uint32_t kLowestState = 1U << 16;
/// A chunk ends with its two states.
inline constexpr std::uint32_t kStateWords = 4;
/// A slot's leading bits index `first_symbol`.
inline constexpr std::uint32_t kSlotsPerEntry = (1U << kFrequencyBits) / kSymbols;

/// The slots of one symbol.
struct Range {
  std::uint16_t start, frequency;
};

/// Each has kSymbols entries for each table.
struct Tables {
  /// What the stream holds: about the square roots of the counts.
  HostArray<std::uint8_t> weight;
  HostArray<Range> range;
  /// The symbol of the first of each kSlotsPerEntry slots, from which a decoder searches on.
  HostArray<std::uint8_t> first_symbol;

  static Tables from_counts(ConstSpan<std::uint32_t> counts);
  static Tables from_weights(HostArray<std::uint8_t> weight);
};

}  // namespace driftlock::entropy
