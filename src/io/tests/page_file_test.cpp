#include "src/io/raw/page_file.hpp"
#include "src/core/digit_range.hpp"
#include "src/testing/support.hpp"

#include <fmt/core.h>

#include <cstring>
#include <random>
#include <sstream>

namespace driftlock::test {
namespace {

constexpr std::size_t kPacketCounter = 13, kOrbit = 20, kPageCounter = 36;

class PageFile : public ::testing::Test {
 protected:
  static std::string bytes_of(const std::string& fixture) {
    const Pages pages = io::read_pages(fixture_path(fixture));
    return {reinterpret_cast<const char*>(pages.bytes().data()), pages.bytes().size()};
  }
  static std::string o2(int version) {
    return bytes_of(fmt::format("o2/zs/pages_v{}.bin.zst", version));
  }

  bool opens(std::string_view bytes) const {
    std::filesystem::remove(folder_ / "pages.raw");
    try {
      io::read_pages(folder_.write("pages.raw", bytes));
      return true;
    } catch (const InputError&) {
      return false;
    }
  }

  /// The pages at which the file can be spoiled and still open.
  template <class Spoil>
  std::vector<std::size_t> unnoticed(const std::string& bytes, Spoil spoil) const {
    std::vector<std::size_t> pages;
    for (std::size_t at = 0; at < bytes.size(); at += kPageBytes) {
      std::string spoiled = bytes;
      spoil(spoiled, at);
      if (opens(spoiled)) pages.push_back(at / kPageBytes);
    }
    return pages;
  }

  TemporaryFolder folder_;
};

void drop(std::string& bytes, std::size_t at) { bytes.erase(at, kPageBytes); }

TEST_F(PageFile, OnlyTheLastOrbitOfAFullSectorCanBeLostWithoutATrace) {
  EXPECT_THAT(unnoticed(o2(2), drop), ElementsAre(99));
  EXPECT_THAT(unnoticed(o2(4), drop), ElementsAre(59));
}

TEST_F(PageFile, ACutIsNoticedUnlessItLeavesWholeOrbitsOfOneStreamOrOfASectorsLast) {
  EXPECT_THAT(unnoticed(o2(2), [](std::string& bytes, std::size_t at) { bytes.resize(at); }),
              ElementsAre(2, 4, 5, 97, 99, 100));
}

TEST_F(PageFile, AFlippedOrbitIsNoticedOnEveryPage) {
  const std::string bytes = bytes_of("cases/readers/orbit.raw.zst");
  for (const int bit : {1, 16}) {  // One makes it earlier, and the other later.
    const auto flip = [bit](std::string& spoiled, std::size_t at) {
      spoiled[at + kOrbit] = static_cast<char>(spoiled[at + kOrbit] ^ bit);
    };
    EXPECT_THAT(unnoticed(bytes, flip), ElementsAre()) << bit;
  }
}

TEST_F(PageFile, CountersMayBeEachStreamsOwnOrUnused) {
  std::string own = o2(2);
  std::string unused = own;
  for (std::size_t at = 0; at < own.size(); at += kPageBytes) {
    unused[at + kPacketCounter] = unused[at + kPageCounter] = 0;
    const auto is_as_before = [&](std::size_t field) {
      return at > 0 && std::memcmp(&own[at + field], &own[at + field - kPageBytes], 2) == 0;
    };
    const auto next = [&](std::size_t field) { return own[at + field - kPageBytes] + 1; };
    own[at + kPacketCounter] = static_cast<char>(is_as_before(2) ? next(kPacketCounter) : 254);
    own[at + kPageCounter] =
        static_cast<char>(is_as_before(2) && is_as_before(kOrbit) ? next(kPageCounter) : 0);
  }
  EXPECT_TRUE(opens(unused));
  EXPECT_TRUE(opens(own));
  drop(own, kPageBytes);
  EXPECT_FALSE(opens(own));
}

TEST_F(PageFile, WhateverTheEncoderWritesOpens) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<Digit> list;
    const std::uint32_t rows = 1 + random() % kRows;
    const std::size_t step = 1 + random() % 400;
    for (std::uint32_t i = 0, count = random() % 280; i < count; ++i) {
      list.push_back({static_cast<std::uint32_t>(random() % 2),
                      static_cast<std::uint32_t>(kRows - 1 - random() % rows), i % 60,
                      static_cast<std::uint32_t>(i * step + random() % step), 0});
    }
    std::ostringstream out;
    io::write_pages(sort_digits(list), out);
    EXPECT_TRUE(opens(out.view())) << trial;
  }
}

TEST(LastTimeBin, ATriggeredFrameLastsAFullDrift) {
  EXPECT_EQ(last_time_bin_of({.last_time_bin = kTriggered}), 600);
  EXPECT_EQ(last_time_bin_of({.last_time_bin = kTriggered, .drift_per_bin = 0.25F}), 1201);
}

}  // namespace
}  // namespace driftlock::test
