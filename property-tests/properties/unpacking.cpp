// Our own pages, and O2's of all four versions, whole and spoiled.

#include <driftlock/io/frame_file.hpp>
#include <driftlock/properties/draw.hpp>
#include "property-tests/generators/pages.hpp"
#include "property-tests/properties/backend_test.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <random>
#include <span>

namespace driftlock::test {
namespace {

Pages pages_of(int version) {
  return io::read_frame(fixture_path(fmt::format("o2/zs/pages_v{}.bin.zst", version)))
      .pages->host();
}

/// The hash of the digits, or the error, on which the back end must agree with the reference.
std::string unpacked(EveryBackend& test, const HostArray<std::byte>& bytes,
                     const Settings& settings = {}) {
  const auto outcome = [&](const std::function<Frame(Frame)>& unpack) {
    return outcome_of([&] {
      return io::content_hash({io::table_of(
          unpack(Frame{.conditions = {settings}, .pages = Pages::open(bytes)}).digits->host())});
    });
  };
  std::string expected =
      outcome([](Frame raw) { return run_reference({Stage::kUnpacking}, std::move(raw)); });
  EXPECT_EQ(outcome([&](Frame raw) { return test.run({Stage::kUnpacking}, std::move(raw)); }),
            expected);
  return expected;
}

TEST_P(Unpacking, PagesInAnyOrderUnpackToTheDigitsThatWereWrittenInQuarterCounts) {
  for_all([this] {
    Digits digits = (*gen::digit_frame()).digits->host();
    auto [bytes, written] = gen::pages_of(digits);
    const std::span pages(reinterpret_cast<std::array<std::byte, kPageBytes>*>(bytes.data()),
                          written.pages);
    std::shuffle(pages.begin(), pages.end(), std::minstd_rand(gen::between(1, 1000)));
    const Frame raw{.conditions = {{.raw = {0}}}, .pages = Pages::open(bytes)};

    digits.labels = {};
    for (float& adc : digits.charge_adc) adc = std::min(std::floor(4 * adc + 0.5F) / 4, 1023.75F);
    RC_ASSERT(first_difference(Stage::kUnpacking, {.digits = digits},
                               run_anyhow({Stage::kUnpacking}, raw)) == "");
    cover("several pages with data", 40, raw.pages->host().entries().size() > 1);
    cover("rounding", 20, written.rounded > 0);
  });
}

TEST_P(Unpacking, O2sPagesGiveItsDigitsInEveryVersion) {
  for (int version = 1; version <= 4; ++version) {
    const Frame expected = io::read_frame(
        fixture_path(version == 1 ? "o2/zs/digits_v1.csv.zst" : "o2/zs/digits.csv.zst"));
    EXPECT_EQ(unpacked(*this, pages_of(version).bytes()),
              io::content_hash({io::table_of(expected.digits->host())}))
        << version;
  }
}

TEST_P(Unpacking, TheFirstOrbitAndTheLastBinAreHeeded) {
  const HostArray<std::byte> good = pages_of(4).bytes();
  HostArray<std::byte> later = good;
  for (std::size_t page = 0; page < later.size(); page += kPageBytes)
    later[page + 23] = std::byte{0xF0};
  EXPECT_EQ(unpacked(*this, later), unpacked(*this, good));
  for (std::size_t page = 0; page < later.size(); page += kPageBytes) {
    // Its crossings need 33 bits.
    const std::uint32_t orbit =
        UINT32_MAX / kCrossingsPerOrbit + 1 + static_cast<int>(good[page + 20]);
    std::memcpy(&later[page + 20], &orbit, sizeof orbit);
  }
  EXPECT_THAT(unpacked(*this, later, {.raw = {0}}), HasSubstr("beyond the last"));
  EXPECT_THAT(unpacked(*this, good, {.raw = {1}}),
              HasSubstr("page 0 (sector 0, stream 0): its orbit, 0, lies before"));
  EXPECT_THAT(unpacked(*this, good, {.run = {.last_time_bin = 400}}),
              HasSubstr("beyond the last, 400"));
  EXPECT_THAT(unpacked(*this, good, {.run = {.last_time_bin = kTriggered}}),
              HasSubstr("beyond the last, 600"));
}

TEST_P(Unpacking, APageThatIsMissingRepeatedCutOrOfAnotherVersionIsNamed) {
  const HostArray<std::byte> good = pages_of(4).bytes();
  const auto without = [&](std::ptrdiff_t page) {
    HostArray<std::byte> bytes = good;
    bytes.erase(bytes.begin() + page * kPageBytes, bytes.begin() + (page + 1) * kPageBytes);
    return bytes;
  };
  const auto with = [&](const HostArray<std::byte>& other) {
    HostArray<std::byte> bytes = good;
    bytes.insert(bytes.end(), other.begin(), other.begin() + kPageBytes);
    return bytes;
  };
  // Page 60 ends within a block.
  EXPECT_THAT(unpacked(*this, without(61)),
              HasSubstr("page 60 (sector 29, stream 0): its last block continues"));
  EXPECT_THAT(unpacked(*this, without(60)),
              HasSubstr("page 60 (sector 29, stream 0): it starts with the rest"));
  const std::string added = fmt::format("page {} (sector 0, stream 0): ", good.size() / kPageBytes);
  EXPECT_THAT(unpacked(*this, with(good)), HasSubstr(added + "it delivers a cell"));
  EXPECT_THAT(unpacked(*this, with(pages_of(2).bytes())),
              HasSubstr(added + "it has format version 2"));
  EXPECT_THAT(unpacked(*this, {good.begin(), good.begin() + 9000}),
              HasSubstr("page 1 has 808 of its 8192 bytes"));
}

/// A few pages with little in them, and for version 4 a pair that shares a block.
HostArray<std::byte> sample_of(const Pages& pages, bool continued, std::mt19937& random) {
  const HostArray<PageEntry>& entries = pages.entries();
  std::size_t first = 0;
  do {
    first = random() % (entries.size() - 1);
  } while (continued ? entries[first].continues == 0 : entries[first].samples > 300);
  const std::byte* const page = &pages.bytes()[std::size_t{entries[first].slot} * kPageBytes];
  return {page, page + std::size_t{continued ? 2U : 1U} * kPageBytes};
}

/// A changed bit seldom puts a count or an offset just beyond its limit, or makes two equal.
void spoil(HostArray<std::byte>& bytes, std::size_t place, std::mt19937& random) {
  const auto own = static_cast<int>(bytes[place]);
  const std::array values{own ^ (1 << random() % 8),
                          own ^ (1 << random() % 8),
                          own + 1,
                          own - 1,
                          0,
                          static_cast<int>(bytes[place < 2 ? place : place - 2])};
  bytes[place] = static_cast<std::byte>(values[random() % values.size()]);
}

TEST_P(Unpacking, ASmallPageThatIsWholeCutOrChangedGivesTheReferencesDigitsOrItsError) {
  for_all([this] {
    const gen::SmallPage page = gen::draw_small_page(gen::between(1, 4));
    const Settings settings{.run = {.last_time_bin = gen::one_of({5, 2, 1})}};
    const auto is_accepted = [&](const HostArray<std::byte>& bytes) {
      const bool accepted = !unpacked(*this, bytes, settings).starts_with("page ");
      RC_ASSERT_FALSE(HasFailure());
      return accepted;
    };
    const bool is_in_time = page.blocks <= settings.run.last_time_bin + 1;
    RC_ASSERT(is_accepted(gen::bytes_of(page)) || !is_in_time);

    gen::SmallPage cut = page;
    while (cut.payload.size() > page.last_block) {
      cut.payload.resize(std::min(cut.payload.size() - 1, page.last_block + 17));
      RC_ASSERT_FALSE(is_accepted(gen::bytes_of(cut)));
      if (page.version == 4)
        RC_ASSERT(is_accepted(gen::bytes_of(page, page.payload.size() - cut.payload.size())) ||
                  !is_in_time);
      if (cut.payload.size() == page.last_block) break;
      gen::SmallPage twice = cut;  // Of two faults, the one that is met first counts.
      twice.payload.back() = gen::one_of({0, 31});
      std::ignore = is_accepted(gen::bytes_of(twice));
    }
    std::mt19937 random(gen::between(0, 1000000));
    for (int trial = 0; trial < 12; ++trial) {
      HostArray<std::byte> bytes = gen::bytes_of(page);
      spoil(bytes, kTransportHeaderBytes + random() % (page.payload.size() + 16), random);
      cover("a change that is refused", 25, !is_accepted(bytes));
    }
  });
}

TEST_P(Unpacking, AContinuedBlockMustEndWhereTheNextPagesBlocksStart) {
  for_all([this] {
    gen::SmallPage page = gen::draw_small_page(4);
    const int rest = gen::between(1, static_cast<int>(page.payload.size() - page.last_block));
    const int spare = gen::between(0, 1);
    const int later_blocks = gen::between(0, 2);
    page.payload.resize(page.payload.size() + spare);
    const std::string outcome = unpacked(*this, gen::bytes_of(page, rest + spare, later_blocks));
    RC_ASSERT_FALSE(HasFailure());
    RC_ASSERT(outcome.starts_with("page ") == (spare > 0 && later_blocks > 0));
    cover("a refusal", 15, outcome.starts_with("page "));
  });
}

TEST_P(Unpacking, EveryRowAndCardThatIsNotTheStreamsIsRefused) {
  for (const std::size_t stream : {0, 1, 19}) {
    const StreamLayout layout = stream_layouts()[stream];
    for (std::uint32_t row = layout.rows; row < 15; ++row) {
      const std::size_t mask = stream % 2 << 15 | 1U << row;
      const gen::SmallPage page{
          2,
          stream,
          {static_cast<std::uint8_t>(mask), static_cast<std::uint8_t>(mask >> 8), 1, 0, 1, 9, 0},
          1,
          1};
      EXPECT_THAT(unpacked(*this, gen::bytes_of(page)), HasSubstr("row beyond"));
    }
    for (std::uint8_t card = 0; card < 32; ++card) {
      const bool is_own = card - layout.first_card < layout.cards;
      EXPECT_EQ(
          unpacked(*this, gen::bytes_of({4, stream, {1, 0, card, 0}, 1})).starts_with("page "),
          !is_own);
    }
  }
}

TEST_P(Unpacking, PagesWithAboutAPowerOfTwoOfRunsAreUnpackedAndMayNotComeTwice) {
  for (std::uint32_t power = 2; power <= 1024; power *= 2) {
    for (const std::uint32_t runs : {power - 1, power, power + 1}) {
      std::vector<Digit> list;
      list.reserve(runs);
      for (std::uint32_t i = 0; i < runs; ++i) list.push_back({0, 0, i % 32 * 2, i / 32, 9});
      const Digits digits = sort_digits(list);
      const HostArray<std::byte> once = gen::pages_of(digits).first;
      EXPECT_EQ(unpacked(*this, once), io::content_hash({io::table_of(digits)})) << runs;
      HostArray<std::byte> twice = once;
      twice.insert(twice.end(), once.begin(), once.end());
      EXPECT_THAT(unpacked(*this, twice), HasSubstr("delivered before")) << runs;
    }
  }
}

TEST_P(Unpacking, ASpoiledPageGivesTheReferencesDigitsOrItsError) {
  std::mt19937 random(1);
  std::string outcomes;
  for (int version = 1; version <= 4; ++version) {
    const Pages pages = pages_of(version);
    for (int trial = 0; trial < 1000; ++trial) {
      const bool continued = version == 4 && trial % 10 == 0;
      HostArray<std::byte> bytes = sample_of(pages, continued, random);
      std::size_t end = kPageBytes;
      while (end > 1 && bytes[end - 1] == std::byte{0}) --end;
      std::size_t place = trial % 5 == 1 ? random() % 12 : kTransportHeaderBytes + random() % end;
      if (continued) place = kPageBytes - 1 - random() % 80;
      spoil(bytes, place % kPageBytes, random);
      const std::string outcome =
          unpacked(*this, bytes, {.run = {.last_time_bin = 999}, .raw = {0}});
      EXPECT_TRUE(outcome.size() == 16 || outcome.starts_with("page ")) << outcome;
      outcomes += outcome;
    }
  }
  for (const char* cause :
       {"transport header has version", "its used size is", "there is no read-out unit",
        "is unknown", "descriptor has a wrong marker", "descriptor names", "beyond the last",
        "passes the used size", "other half", "row beyond", "row's offset", "has no runs",
        "block has a wrong marker", "card beyond", "does not fit its channel mask",
        "does not end where", "samples that its descriptor", "delivered before"}) {
    EXPECT_NE(outcomes.find(cause), std::string::npos) << cause;
  }
}

}  // namespace
}  // namespace driftlock::test
