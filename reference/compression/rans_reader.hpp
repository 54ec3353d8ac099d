#pragma once

// Step 7 of docs/entropy-coding.md, decoding: how symbols and raw bits are read from a chunk.

#include <driftlock/core/entropy/tables.hpp>
#include "src/core/entropy/numbers.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace driftlock::reference {

/// The rANS decoders of consecutive chunks, laid out for SIMD.
struct RansStates {
  /// The lanes fill two vectors, so that a processor works on one while it waits for the other's
  /// tables.
  static constexpr std::size_t kLanes = 16;
  /// The lookup is finer than `Tables::first_symbol`, because all lanes wait while one searches.
  static constexpr std::uint32_t kLookupBits = 9;

  /// For each table and each value of a slot's leading kLookupBits, gives the symbol of the first
  /// such slot. Three bytes follow at the end, because the entries are loaded four bytes at a time.
  static HostArray<std::uint8_t> make_lookup(const entropy::Tables& tables) {
    constexpr std::uint32_t kShift = entropy::kFrequencyBits - kLookupBits;
    HostArray<std::uint8_t> lookup((tables.range.size() / entropy::kSymbols << kLookupBits) + 3, 0);
    for (std::size_t i = 0; i < tables.range.size(); ++i) {
      const entropy::Range range = tables.range[i];
      if (range.frequency == 0) continue;
      const auto entry = [&](std::uint32_t slot) {
        return &lookup[(i / entropy::kSymbols << kLookupBits) +
                       ((slot + (1U << kShift) - 1) >> kShift)];
      };
      std::fill(entry(range.start), entry(range.start + range.frequency), i % entropy::kSymbols);
    }
    return lookup;
  }

  const entropy::Range* ranges;
  const std::uint8_t* lookup;
  const std::uint16_t* words;  ///< The start of the first chunk.
  /// Each lane has the state whose turn it is, the other state, and the index of its next rANS
  /// word.
  alignas(64) std::array<std::uint32_t, kLanes> state{}, other{};
  alignas(64) std::array<std::int32_t, kLanes> back{};
};

/// Reads the symbols and raw bits of one lane's chunk. It never reads outside the chunks of its
/// RansStates, whatever they hold.
class RansReader {
 public:
  static constexpr bool kDecodes = true;

  /// The chunk has the words from `first` up to `end`.
  RansReader(RansStates& rans, std::size_t lane, std::uint32_t first, std::uint32_t end)
      : rans_(rans), lane_(lane), next_bit_(std::size_t{16} * first), last_pair_(end - 2) {
    const std::uint16_t* const states = rans.words + end - entropy::kStateWords;
    rans.state[lane] = std::uint32_t{states[3]} << 16 | states[2];
    rans.other[lane] = std::uint32_t{states[1]} << 16 | states[0];
    rans.back[lane] = static_cast<std::int32_t>(end - entropy::kStateWords) - 1;
  }

  std::uint32_t symbol(entropy::Field /*field*/, std::uint32_t table, std::uint32_t /*given*/) {
    using namespace entropy;
    std::uint32_t state = rans_.state[lane_];
    const std::uint32_t slot = state % (1U << kFrequencyBits);
    const Range* const ranges = rans_.ranges + std::size_t{table} * kSymbols;
    std::uint32_t symbol = rans_.lookup[(table << RansStates::kLookupBits) +
                                        (slot >> (kFrequencyBits - RansStates::kLookupBits))];
    while (slot - ranges[symbol].start >= ranges[symbol].frequency) ++symbol;
    state = ranges[symbol].frequency * (state >> kFrequencyBits) + slot - ranges[symbol].start;
    if (state < kLowestState) {
      std::int32_t& back = rans_.back[lane_];
      state = state << 16 | rans_.words[std::max(back, 0)];
      back = std::max(back - 1, -2);
    }
    rans_.state[lane_] = std::exchange(rans_.other[lane_], state);
    return symbol;
  }
  DRIFTLOCK_FORMULA std::uint32_t bits(entropy::Field /*field*/, std::uint32_t count,
                                       std::uint32_t /*given*/) {
    const std::uint16_t* const pair = rans_.words + std::min(next_bit_ / 16, last_pair_);
    const std::uint32_t value = (pair[0] | std::uint32_t{pair[1]} << 16) >> next_bit_ % 16;
    next_bit_ += count;
    return value & ((1U << count) - 1);
  }

  /// Whether the raw bits and the rANS words have met, and the states are back where they began.
  [[nodiscard]] bool has_ended_well() const {
    return std::cmp_equal((next_bit_ + 15) / 16, rans_.back[lane_] + 1) &&
           rans_.state[lane_] == entropy::kLowestState &&
           rans_.other[lane_] == entropy::kLowestState;
  }

 private:
  RansStates& rans_;
  std::size_t lane_, next_bit_, last_pair_;
};

}  // namespace driftlock::reference
