#include "src/checker/tests/counted_kernels.hpp"
#include "src/testing/support.hpp"

namespace driftlock::test {
namespace {

using Bytes = std::pair<std::uint64_t, std::uint64_t>;

/// Moved and used.
Bytes bytes_of(const KernelCounts& counts) {
  return {counts.traffic.bytes_moved, counts.traffic.bytes_used};
}

TEST(Counters, ARequestMovesEachTransactionThatALaneTouches) {
  const auto counts = count_sample_kernels(32, 1);
  EXPECT_EQ(bytes_of(counts.at("in_order")), Bytes(2048, 2048));
  EXPECT_EQ(bytes_of(counts.at("strided")), Bytes(256 * 32 + 1024, 2048));
  EXPECT_EQ(bytes_of(counts.at("broadcast")), Bytes(8 * 32 + 1024, 8 * 4 + 1024));
  EXPECT_EQ(bytes_of(counts.at("in_pieces")), Bytes(3 * 256 * 24, 256 * 24));
  EXPECT_EQ(bytes_of(counts.at("whole")), Bytes(256 * 20, 256 * 20));
  EXPECT_EQ(counts.at("in_order").requests, 16U);
  EXPECT_EQ(count_sample_kernels(64, 1).at("in_order").requests, 8U);
}

TEST(Counters, TheMostWastefulLineComesFirst) {
  const LineTraffic worst = count_sample_kernels(32, 1).at("strided").lines.at(0);
  EXPECT_EQ(worst.traffic.bytes_wasted(), 256U * 28);
  // A compiler cache may have made the path relative.
  std::istringstream source(read_file(build_path(worst.line.file)));
  std::string line;
  for (int i = 0; i < worst.line.line; ++i) std::getline(source, line);
  EXPECT_THAT(line, HasSubstr("in[8 *"));
}

TEST(Counters, LanesMeetAgainAfterABranchOrAnInnerLoop) {
  const auto counts = count_sample_kernels(32, 1);
  EXPECT_EQ(bytes_of(counts.at("skipping_rows")), Bytes(8 * 32 + 4096, 8 * 4 + 3584));
  EXPECT_EQ(bytes_of(counts.at("uneven_inner_loops")), Bytes(8 * 32 + 4096, 8 * 4 + 4096));
  EXPECT_EQ(counts.at("skipping_rows").requests, 8U * 5);
  EXPECT_EQ(counts.at("in_order").idle_lanes, 0U);
  EXPECT_GT(counts.at("uneven_inner_loops").idle_lanes, 0U);
}

TEST(Counters, WordsInOneBankTakeTurns) {
  const auto counts = count_sample_kernels(32, 1);
  EXPECT_EQ(counts.at("one_word_a_bank").bank_conflicts, 0U);
  EXPECT_EQ(counts.at("two_words_a_bank").bank_conflicts, 8U);
  EXPECT_EQ(counts.at("all_in_one_bank").bank_conflicts, 8U * 31);
  EXPECT_EQ(bytes_of(counts.at("all_in_one_bank")), Bytes(1024, 1024));
}

TEST(Counters, LaunchesBarriersAndAtomicsAreCounted) {
  const auto counts = count_sample_kernels(32, 1);
  EXPECT_EQ(counts.at("every_fourth_adds").launches, 2U);
  EXPECT_EQ(counts.at("every_fourth_adds").atomics, 128U);
  EXPECT_EQ(counts.at("every_fourth_adds").barriers, 0U);
  EXPECT_EQ(counts.at("one_word_a_bank").barriers, 2U);
}

TEST(Counters, TheScheduleChangesNoCount) {
  const auto summary = [](const KernelCounts& k) {
    return std::tuple(bytes_of(k), k.requests, k.active_lanes, k.idle_lanes, k.bank_conflicts);
  };
  const auto first = count_sample_kernels(64, 1);
  ASSERT_EQ(first.size(), 11U);
  for (std::uint64_t seed = 2; seed < 8; ++seed) {
    for (const auto& [name, counts] : count_sample_kernels(64, seed))
      EXPECT_EQ(summary(counts), summary(first.at(name))) << name;
  }
}

}  // namespace
}  // namespace driftlock::test
