#include "src/checker/tests/virtual/libraries.hpp"
#include "src/checker/tests/virtual/session.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace driftlock::test {
namespace {

/// Under eight seeds, each with another size: within one tile, at a tile's edge, and many tiles.
void expect_right_and_clean(const std::function<bool(const Numbers&)>& is_right) {
  constexpr std::array<std::size_t, 8> kSizes{40000, 1, 33, 10000, 4608, 4609, 25013, 1000};
  for (std::uint64_t seed = 1; seed <= kSizes.size(); ++seed) {
    std::mt19937 random(seed);
    Numbers values(kSizes[seed - 1]);
    // The small range makes ties and runs.
    for (std::uint32_t& value : values) value = seed % 2 == 0 ? random() : random() % 3;
    const Session session(seed);
    EXPECT_TRUE(is_right(values)) << "seed " << seed;
    EXPECT_EQ(session.hazards_text(), "") << "seed " << seed;
  }
}

TEST(Libraries, CubScans) {
  expect_right_and_clean([](const Numbers& values) {
    Numbers sums(values.size());
    std::exclusive_scan(values.begin(), values.end(), sums.begin(), 0U);
    return cub_exclusive_sum(values) == sums;
  });
}

TEST(Libraries, CubSortsStably) {
  expect_right_and_clean([](const Numbers& keys) {
    Numbers order(keys.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::uint32_t i) { return keys[i]; });
    return cub_radix_sort_order(keys) == order;
  });
}

TEST(Libraries, CubReduces) {
  expect_right_and_clean([](const Numbers& values) {
    return cub_sum(values) == std::accumulate(values.begin(), values.end(), 0U);
  });
}

TEST(Libraries, CubSelects) {
  expect_right_and_clean([](const Numbers& values) {
    Numbers odd = values;
    std::erase_if(odd, [](std::uint32_t value) { return value % 2 == 0; });
    return cub_select_odd(values) == odd;
  });
}

TEST(Libraries, ThrustSorts) {
  expect_right_and_clean([](const Numbers& values) {
    Numbers sorted = values;
    std::ranges::sort(sorted);
    return thrust_sort(values) == sorted;
  });
}

TEST(Libraries, ThrustSortsByAComparison) {
  expect_right_and_clean([](const Numbers& values) {
    Numbers sorted = values;
    std::ranges::stable_sort(sorted, {}, [](std::uint32_t value) { return value % 256; });
    return thrust_stable_sort_by_low_byte(values) == sorted;
  });
}

TEST(Libraries, ThrustTransformsInPlace) {
  expect_right_and_clean([](const Numbers& values) {
    Numbers squares = values;
    for (std::size_t i = 1; i < squares.size(); ++i) squares[i] *= squares[i];
    return thrust_square_all_but_first(values) == squares;
  });
}

TEST(Libraries, ThrustCompactsInPlace) {
  expect_right_and_clean([](const Numbers& values) {
    Numbers distinct = values;
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    return thrust_unique(values) == distinct;
  });
}

TEST(Libraries, ARaceInALibrarysKernelIsPutOnTheLineThatCallsIt) {
  const Session session(1);
  const int line = cub_scans_sharing_scratch(Numbers(20000, 1));
  ASSERT_FALSE(session->hazards().empty());
  for (const Hazard& hazard : session->hazards()) {
    EXPECT_EQ(hazard.kind, HazardKind::kRace);
    ASSERT_EQ(lines_of(hazard).size(), 1) << session.hazards_text();
    EXPECT_THAT(lines_of(hazard)[0].file, ::testing::EndsWith("libraries_nvidia.cu"));
    EXPECT_EQ(lines_of(hazard)[0].line, line);
  }
}

TEST(Libraries, TheCountsHaveCubsLoadsAndStores) {
  constexpr std::size_t kBytes = std::size_t{4} * 100000;
  const Session session(1, true);
  cub_exclusive_sum(Numbers(kBytes / 4, 1));
  const std::vector<KernelCounts> counts = session->device_counts().kernels;
  const auto scan = std::ranges::find(counts, "DeviceScanKernel", &KernelCounts::name);
  ASSERT_NE(scan, counts.end());
  // It reads and writes each item once, and a little of the tiles' state.
  EXPECT_GE(scan->traffic.bytes_used, 2 * kBytes);
  EXPECT_LT(scan->traffic.bytes_used, 3 * kBytes);
}

}  // namespace
}  // namespace driftlock::test
