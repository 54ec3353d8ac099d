// O2's pages of all four versions, whole and spoiled, on the reference and the checked emulator.

#include <driftlock/harness/comparison.hpp>
#include <driftlock/harness/modules.hpp>
#include <driftlock/io/frame_file.hpp>
#include <driftlock/testing/support.hpp>

#include <fmt/core.h>

#include <random>

namespace driftlock::test {
namespace {

Pages pages_of(int version) {
  return io::read_frame(source_path(fmt::format("fixtures/o2/zs/pages_v{}.bin.zst", version)))
      .pages->host();
}

class Unpacking : public ::testing::Test {
 protected:
  /// The hash of the digits, or the error, on which both back ends must agree.
  std::string outcome_of(const HostArray<std::byte>& bytes, const Settings& settings = {}) {
    const auto outcome_on = [&](Backend& backend) -> std::string {
      try {
        return io::content_hash(
            {io::table_of(backend.unpack(Pages::open(bytes), {settings}).host())});
      } catch (const InputError& error) {
        return error.what();
      }
    };
    std::string outcome = outcome_on(*reference_);
    EXPECT_EQ(outcome_on(*emulator_), outcome);
    return outcome;
  }

  void TearDown() override { EXPECT_TRUE(emulator_->hazards().empty()); }

  std::unique_ptr<Backend> reference_ = harness::Module("cpu").create();
  std::unique_ptr<Backend> emulator_ = harness::Module(*harness::checked_twin("emu")).create();
};

TEST_F(Unpacking, O2sPagesGiveItsDigitsInEveryVersion) {
  for (int version = 1; version <= 4; ++version) {
    const Frame expected = io::read_frame(source_path(
        version == 1 ? "fixtures/o2/zs/digits_v1.csv.zst" : "fixtures/o2/zs/digits.csv.zst"));
    EXPECT_EQ(outcome_of(pages_of(version).bytes()),
              io::content_hash({io::table_of(expected.digits->host())}))
        << version;
  }
}

TEST_F(Unpacking, TheFirstOrbitAndTheLastBinAreHeeded) {
  const HostArray<std::byte> good = pages_of(4).bytes();
  HostArray<std::byte> later = good;
  for (std::size_t page = 0; page < later.size(); page += kPageBytes)
    later[page + 23] = std::byte{0xF0};
  EXPECT_EQ(outcome_of(later), outcome_of(good));
  EXPECT_THAT(outcome_of(good, {.raw = {1}}),
              HasSubstr("page 0 (sector 0, stream 0): its orbit, 0, lies before"));
  EXPECT_THAT(outcome_of(good, {.run = {.last_time_bin = 400}}), HasSubstr("beyond the last, 400"));
  EXPECT_THAT(outcome_of(good, {.run = {.last_time_bin = kTriggered}}),
              HasSubstr("beyond the last, 600"));
}

TEST_F(Unpacking, APageThatIsMissingRepeatedCutOrOfAnotherVersionIsNamed) {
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
  EXPECT_THAT(outcome_of(without(61)),
              HasSubstr("page 60 (sector 29, stream 0): its last block continues"));
  EXPECT_THAT(outcome_of(without(60)),
              HasSubstr("page 60 (sector 29, stream 0): it starts with the rest"));
  const std::string added = fmt::format("page {} (sector 0, stream 0): ", good.size() / kPageBytes);
  EXPECT_THAT(outcome_of(with(good)), HasSubstr(added + "it delivers a cell"));
  EXPECT_THAT(outcome_of(with(pages_of(2).bytes())), HasSubstr(added + "it has format version 2"));
  EXPECT_THAT(outcome_of({good.begin(), good.begin() + 9000}),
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

TEST_F(Unpacking, ASpoiledPageGivesTheSameErrorOnBothAndNoAccessOutsideIt) {
  std::mt19937 random(1);
  std::string outcomes;
  for (int version = 1; version <= 4; ++version) {
    const Pages pages = pages_of(version);
    for (int trial = 0; trial < 500; ++trial) {
      const bool continued = version == 4 && trial % 10 == 0;
      HostArray<std::byte> bytes = sample_of(pages, continued, random);
      std::size_t end = kPageBytes;
      while (end > 1 && bytes[end - 1] == std::byte{0}) --end;
      std::size_t place = trial % 5 == 1 ? random() % 12 : kTransportHeaderBytes + random() % end;
      if (continued) place = kPageBytes - 1 - random() % 80;
      bytes[place % kPageBytes] ^= static_cast<std::byte>(1 << random() % 8);
      const std::string outcome = outcome_of(bytes, {.run = {.last_time_bin = 999}, .raw = {0}});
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
