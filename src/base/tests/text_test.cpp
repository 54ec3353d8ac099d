#include "src/base/text.hpp"
#include "src/testing/support.hpp"

namespace driftlock::test {
namespace {

TEST(Text, OnlyAsciiIsTrimmedOrLowered) {
  EXPECT_EQ(trim(" \t\r\na b\n "), "a b");
  EXPECT_EQ(trim(" \n"), "");
  EXPECT_EQ(trim("\xA0x\v"), "\xA0x\v");
  EXPECT_EQ(to_lower("@AIZ[\xC9"), "@aiz[\xC9");
}

TEST(Text, DigitsAreGroupedInThrees) {
  EXPECT_EQ(grouped(0), "0");
  EXPECT_EQ(grouped(999), "999");
  EXPECT_EQ(grouped(1000), "1,000");
  EXPECT_EQ(grouped(UINT64_MAX), "18,446,744,073,709,551,615");
}

TEST(Text, ABrokenCharacterIsReplacedAndItsNeighboursStay) {
  const std::string whole = "caf\u00E9 \u20AC \U0001F600";
  EXPECT_EQ(valid_utf8(whole), whole);
  EXPECT_TRUE(is_utf8(whole));
  EXPECT_FALSE(is_utf8("caf\xE9"));
  EXPECT_EQ(valid_utf8("\"caf\xE9\""), "\"caf\uFFFD\"");
  EXPECT_EQ(valid_utf8("\xE2\x82\u00E9"), "\uFFFD\u00E9");
  EXPECT_EQ(valid_utf8("\x80x\xE2\x82"), "\uFFFDx\uFFFD");
  EXPECT_EQ(valid_utf8("\xED\xA0\x80"), "\uFFFD") << "a surrogate is no character";
}

}  // namespace
}  // namespace driftlock::test
