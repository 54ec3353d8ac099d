// The statistics on made-up times. No clock is read here.

#include "bench/tracker/change_points.hpp"
#include "bench/tracker/verdicts.hpp"
#include "src/testing/support.hpp"

#include <cmath>
#include <numbers>
#include <random>

namespace driftlock::test {
namespace {

using namespace bench;

/// Gaussian numbers that are the same with every standard library.
class Noise {
 public:
  std::vector<double> draw(std::size_t count, double mean, double sigma) {
    std::vector<double> values(count);
    for (double& value : values) {
      const double radius = std::sqrt(-2 * std::log(uniform()));
      value = mean + sigma * radius * std::cos(2 * std::numbers::pi * uniform());
    }
    return values;
  }

 private:
  double uniform() { return (static_cast<double>(bits_()) + 0.5) / 0x1p32; }

  std::mt19937 bits_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
};

Result result_of(Timing timing, Origin origin = {}) {
  Result result;
  result.origin = std::move(origin);
  result.add_timing(std::move(timing));
  return result;
}

TEST(Verdict, NeedsBothSignificanceAndAMinimumEffect) {
  EXPECT_EQ(judge({1.10, 1.02, 1.18}, 0.05), Speed::kSlower);
  EXPECT_EQ(judge({0.90, 0.85, 0.99}, 0.05), Speed::kFaster);
  EXPECT_EQ(judge({1.02, 1.01, 1.03}, 0.05), Speed::kSame);
  EXPECT_EQ(judge({1.02, 1.01, 1.03}, 0.01), Speed::kSlower);
  EXPECT_EQ(judge({1.30, 0.99, 1.70}, 0.05), Speed::kTooNoisy);
  EXPECT_EQ(judge({1.00, 0.90, 1.04}, 0.05), Speed::kTooNoisy);
  EXPECT_EQ(judge(paired_ratio({0.5, 0.5}, 0.05), 0.05), Speed::kTooNoisy);
}

TEST(Verdict, AnIntervalMissesTheTruthAsOftenAsItSays) {
  EXPECT_NEAR(critical_t(5, 0.05), 2.5706, 1e-4);
  Noise noise;
  int misses = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    const Ratio ratio = paired_ratio(noise.draw(6, std::log(1.1), 0.08), 0.05);
    misses += ratio.low > 1.1 || ratio.high < 1.1 ? 1 : 0;
  }
  EXPECT_NEAR(misses, 200, 45);
}

TEST(Verdict, MoreBenchmarksWidenEachInterval) {
  Result a = result_of({"first", "", {1.00, 1.01, 0.99, 1.02}});
  Result b = result_of({"first", "", {1.07, 1.08, 1.06, 1.09}});
  EXPECT_EQ(judge_stored_times(a, b, 0.05, false).at(0).speed, Speed::kSlower);
  for (int i = 0; i < 200; ++i) {
    for (Result* side : {&a, &b}) side->add_timing({std::to_string(i), "", {1, 1, 1}});
  }
  EXPECT_EQ(judge_stored_times(a, b, 0.05, false).at(0).speed, Speed::kTooNoisy);
  EXPECT_EQ(judge_stored_times(a, b, 0.05, false).at(1).speed, Speed::kSame);
}

TEST(Verdict, TimesFromOtherHardwareGetNone) {
  const Result a = result_of({"first", "", {1, 1, 1}}, {.hardware = "old"});
  const Result b = result_of({"first", "", {2, 2, 2}}, {.hardware = "new"});
  const Verdicts verdicts = conclude(a, b, judge_stored_times(a, b, 0.05, false));
  EXPECT_EQ(verdicts.times.at(0).speed, Speed::kTooNoisy);
  EXPECT_EQ(verdicts.times.at(0).obstacle, "A had old, and B had new");
  EXPECT_EQ(judge_stored_times(a, b, 0.05, true).at(0).speed, Speed::kSlower);
}

TEST(Verdict, TimesFromAnotherDeviceGetNone) {
  const Result a = result_of({"first", "old", {1, 1, 1}}, {.workload = "frame"});
  const Result b = result_of({"first", "new", {2, 2, 2}}, {.workload = "frame"});
  EXPECT_EQ(judge_stored_times(a, b, 0.05, false).at(0).speed, Speed::kTooNoisy);
}

TEST(Verdict, ABackEndThatStopsRunningFailsOnlyOnTheSameHardware) {
  Result a;
  a.origin.hardware = "old";
  a.figures = {{"cpu/bytes", 1}};
  Result b = a;
  a.figures["gpu/bytes"] = 1;
  b.not_run["gpu"] = "no device";
  EXPECT_TRUE(conclude(a, b, {}).losses.at(0).is_failure);
  b.origin.hardware = "new";
  EXPECT_FALSE(conclude(a, b, {}).losses.at(0).is_failure);
}

TEST(ChangePoints, NoiseAloneRarelyGivesOne) {
  Noise noise;
  int alarms = 0;
  for (int trial = 0; trial < 600; ++trial)
    alarms += find_steps(noise.draw(8 + trial % 60, 1, 0.06), 0.05, 0.05).empty() ? 0 : 1;
  EXPECT_LE(alarms, 30);
}

TEST(ChangePoints, ASlowdownAndItsRepairAreFoundAtTheirCommits) {
  Noise noise;
  int found = 0;
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<double> seconds = noise.draw(50, 1, 0.015);
    for (std::size_t i = 20; i < 30; ++i) seconds[i] *= 1.1;
    found += find_steps(seconds, 0.05, 0.05) == std::vector<std::size_t>{20, 30} ? 1 : 0;
  }
  EXPECT_GE(found, 90);
}

TEST(ChangePoints, ASingleBadRunOrASmallStepIsNone) {
  std::vector<double> seconds(20, 1.0);
  seconds[7] = seconds[19] = 3;
  EXPECT_THAT(find_steps(seconds, 0.05, 0.05), ElementsAre());
  seconds[18] = 3;
  EXPECT_THAT(find_steps(seconds, 0.05, 0.05), ElementsAre(18));
  EXPECT_THAT(find_steps({1, 1, 1, 1, 1.03, 1.03, 1.03, 1.03}, 0.05, 0.05), ElementsAre());
  EXPECT_THAT(find_steps({1, 1, 1, 1, 1.03, 1.03, 1.03, 1.03}, 0.02, 0.05), ElementsAre(4));
}

}  // namespace
}  // namespace driftlock::test
