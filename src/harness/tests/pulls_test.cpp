#include <driftlock/harness/qa/pulls.hpp>
#include "src/testing/support.hpp"

#include <cmath>
#include <numbers>

namespace driftlock::test {
namespace {

TEST(Pulls, TheCoreIgnoresTailsThatTheRmsShows) {
  // A Gaussian of mean 0.3 and width 1.5 on a grid of Box and Muller's, and 2 % of outliers.
  std::vector<double> values(200, 30);
  for (int ring = 0; ring < 980; ++ring) {
    for (int spoke = 0; spoke < 10; ++spoke) {
      values.push_back(0.3 + 1.5 * std::sqrt(-2 * std::log((ring + 0.5) / 980)) *
                                 std::cos(std::numbers::pi * (spoke + 0.618 * ring) / 5));
    }
  }
  const harness::Pull pull = harness::describe_pulls(values);
  EXPECT_NEAR(pull.mean, 0.3, 0.01);
  EXPECT_NEAR(pull.width, 1.5, 0.01);
  EXPECT_NEAR(pull.outside, 0.0226, 0.001);
  EXPECT_GT(pull.rms, 4);
  EXPECT_EQ(harness::describe_pulls({2}).mean, 2);
}

TEST(Pulls, AreResidualsOverErrorsWithZAlongTheFrame) {
  // A straight track along the axis of sector 18, from a collision at bin 100.
  const RunSettings run{.bz = 0, .last_time_bin = 1000, .drift_per_bin = 0.5F};
  const Truth truth{{{-1, 0.5F, std::numbers::pi_v<float> / 18, std::asinh(-0.5F), 2, 100, 152}}};
  const float offset = -(0.5F * (1000 - 100) - 250);
  TrackState t{.x = 80, .y = 0.1F, .z = -30, .sin_phi = 0.03F, .dz_ds = -0.46F, .q_over_pt = -2.5F};
  t.z_offset = offset - 8 + 0.2F;
  t.c_yy = t.c_zz = t.c_qq = 0.01F;
  t.c_ss = t.c_tt = 1e-4F;
  const MergedTracks tracks{{{t, 18}}};
  const auto pulls = harness::score_pulls(tracks, {.measured = {{0, 0}}}, truth, run);
  ASSERT_TRUE(pulls);
  for (int i = 0; i < 5; ++i) EXPECT_NEAR(pulls->parameters[i].mean, i + 1, 1e-3);
  EXPECT_FALSE(harness::score_pulls(tracks, {}, truth, run));
}

}  // namespace
}  // namespace driftlock::test
