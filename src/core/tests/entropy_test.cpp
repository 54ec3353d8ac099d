#include "src/core/entropy/chunk_cursor.hpp"

#include <gtest/gtest.h>

namespace driftlock::entropy {
namespace {

/// Decodes the largest number that there is.
struct SpoiledDecoder {
  static constexpr bool kDecodes = true;
  static std::uint32_t symbol(Field /*field*/, std::uint32_t /*table*/, std::uint32_t /*given*/) {
    return kSymbols - 1;
  }
  static std::uint32_t bits(Field /*field*/, std::uint32_t /*count*/, std::uint32_t /*given*/) {
    return 0;
  }
};

struct SpoiledNumbers : Numbers<SpoiledDecoder> {
  SpoiledNumbers() : Numbers(SpoiledDecoder{}) {}
  using Numbers::number, Numbers::sound_;
};

TEST(Entropy, ARowOutOfRangeIsUnsoundAndCannotChooseATable) {
  SpoiledNumbers numbers;
  std::uint8_t row = 0;
  const Span<std::uint8_t> column(&row, 1);
  EXPECT_LT(numbers.number(Field::kChainStart, kChainRow, column, 0, kRows), kRows);
  EXPECT_FALSE(numbers.sound_);
}

}  // namespace
}  // namespace driftlock::entropy
