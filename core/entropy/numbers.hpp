#pragma once

// The entries of columns as symbols and raw bits. One description serves all directions: a Coder
// that writes or counts is given each value and returns it, and one that reads ignores it and
// returns the next.
//
//   static constexpr bool kDecodes;
//   std::uint32_t symbol(Field, std::uint32_t table, std::uint32_t symbol);
//   std::uint32_t bits(Field, std::uint32_t count, std::uint32_t value);  // Up to 16, stored raw.

#include <driftlock/core/entropy/symbols.hpp>
#include <driftlock/core/memory.hpp>

namespace driftlock::entropy {

/// What a symbol belongs to, for the report.
enum class Field {
  kFlags,
  kTotal,
  kPeak,
  kPadWidth,
  kTimeWidth,
  kStep,
  kPadResidual,
  kTimeResidual,
  kChainStart,
  kRowCount,
  kPadDifference,
  kTimeDifference
};
inline constexpr std::size_t kFields = 12;

template <class Coder>
class Numbers {
 protected:
  DRIFTLOCK_FORMULA explicit Numbers(const Coder& coder) : coder_(coder) {}

  template <class T>
  DRIFTLOCK_FORMULA static std::uint32_t load(const Span<T>& column, std::uint32_t i) {
    if constexpr (Coder::kDecodes)
      return 0;
    else
      return column[i];
  }
  template <class T>
  DRIFTLOCK_FORMULA static void store([[maybe_unused]] const Span<T>& column,
                                      [[maybe_unused]] std::uint32_t i,
                                      [[maybe_unused]] std::uint32_t value) {
    if constexpr (Coder::kDecodes) column[i] = static_cast<T>(value);
  }

  template <class AnyScale>
  DRIFTLOCK_FORMULA std::uint32_t with_tail(Field field, std::uint32_t symbol,
                                            std::uint32_t value) {
    std::uint32_t count = AnyScale::tail_bits(symbol);
    std::uint32_t high = 0;
    if (count > 16) [[unlikely]] {
      high = coder_.bits(field, count - 16, value >> 16 & ((1U << (count - 16)) - 1)) << 16;
      count = 16;
    }
    return AnyScale::value_of(symbol) | high |
           coder_.bits(field, count, value & ((1U << count) - 1));
  }
  DRIFTLOCK_FORMULA std::uint32_t number(Field field, std::uint32_t table, std::uint32_t value) {
    return with_tail<NumberScale>(field, coder_.symbol(field, table, NumberScale::symbol_of(value)),
                                  value);
  }
  template <class T>
  DRIFTLOCK_FORMULA std::uint32_t number(Field field, std::uint32_t table, const Span<T>& column,
                                         std::uint32_t i, std::uint32_t limit) {
    const std::uint32_t value = number(field, table, load(column, i));
    sound_ &= value < limit;
    store(column, i, value);
    // The walk goes on, and a row chooses tables, so what is out of range must go no further.
    return value < limit ? value : 0;
  }
  /// Coded as its distance from `base`, modulo 2^kBits.
  template <std::uint32_t kBits, class T>
  DRIFTLOCK_FORMULA std::uint32_t near(Field field, std::uint32_t table, const Span<T>& column,
                                       std::uint32_t i, std::uint32_t base) {
    constexpr std::uint32_t kMask = (1U << kBits) - 1;
    const std::uint32_t distance =
        number(field, table, folded<kBits>((load(column, i) - base) & kMask));
    const std::uint32_t value = (base + unfolded<kBits>(distance)) & kMask;
    store(column, i, value);
    return value;
  }

  Coder coder_;
  /// Until a decoded number is out of range.
  bool sound_ = true;
};

}  // namespace driftlock::entropy
