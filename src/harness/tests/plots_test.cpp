#include <driftlock/harness/qa/plots.hpp>
#include "src/testing/support.hpp"

#include <cmath>

namespace driftlock::test {
namespace {

using harness::Axis;
using harness::Curve;
using harness::Sample;

TEST(Histograms, ABinHoldsItsLowerEdgeAndNothingIsLost) {
  const auto histogram =
      harness::make_histogram("h", {"x", 4, 0, 2}, {-0.1, 0, 0.49, 0.5, 1.99, 2, NAN, HUGE_VAL});
  EXPECT_THAT(histogram.counts, ElementsAre(2, 1, 0, 1));
  EXPECT_EQ(histogram.underflow, 1U);
  EXPECT_EQ(histogram.overflow, 3U);
}

TEST(Histograms, LogarithmicBinsHaveEqualRatios) {
  const auto histogram =
      harness::make_histogram("h", {"x", 3, 0.1, 100, true}, {-1, 0, 0.99, 1.01, 9.9, 10.1});
  EXPECT_THAT(histogram.counts, ElementsAre(1, 2, 1));
  EXPECT_EQ(histogram.underflow, 2U);
}

/// The posterior's share between two efficiencies, by the midpoint rule.
double posterior_share(int passed, int total, double low, double high) {
  constexpr int kSteps = 200000;
  double within = 0, all = 0;
  for (int step = 0; step < kSteps; ++step) {
    const double p = (step + 0.5) / kSteps;
    const double density = std::pow(p, passed) * std::pow(1 - p, total - passed);
    all += density;
    if (p >= low && p <= high) within += density;
  }
  return within / all;
}

TEST(Histograms, AnIntervalHoldsOneSigmaOfThePosterior) {
  for (const auto& [passed, total] :
       {std::pair(0, 1), {1, 1}, {0, 30}, {1, 30}, {7, 10}, {333, 336}}) {
    const harness::Estimate estimate = harness::binomial_estimate(passed, total);
    EXPECT_EQ(estimate.value, static_cast<double>(passed) / total);
    EXPECT_LE(estimate.low, estimate.value);
    EXPECT_GE(estimate.high, estimate.value);
    EXPECT_NEAR(posterior_share(passed, total, estimate.low, estimate.high), 0.6827, 0.001)
        << passed << " of " << total;
  }
  EXPECT_NEAR(posterior_share(7, 10, 0, harness::binomial_estimate(7, 10).low), 0.1587, 0.001);
}

TEST(Histograms, AProfilePoolsEachBinWithItsNeighbours) {
  const std::vector<Sample> samples{{0.5, 1}, {1.5, 3}, {2.5, 8}, {4.5, 7}, {9, 0}, {0.5, NAN}};
  const auto [mean, width] = harness::make_profile("p", "value", Axis{"x", 5, 0, 5}, samples);
  std::vector<std::pair<int, double>> means;
  means.reserve(mean.points.size());
  for (const auto& point : mean.points) means.emplace_back(point.bin, point.estimate.value);
  EXPECT_THAT(means, ElementsAre(std::pair(0, 2.0), std::pair(1, 4.0), std::pair(2, 5.5),
                                 std::pair(4, 7.0)));
  EXPECT_DOUBLE_EQ(width.points[0].estimate.value, 1);
  EXPECT_EQ(mean.outside, 2U);
}

/// Each filled bin's entries and value.
std::vector<std::pair<int, double>> content_of(const Curve& curve) {
  std::vector<std::pair<int, double>> content;
  content.reserve(curve.points.size());
  for (const auto& point : curve.points) content.emplace_back(point.entries, point.estimate.value);
  return content;
}

TEST(Plots, RatesFallInTheBinsOfTheirParticles) {
  // Found twice; faked; found but below the cut in pT; too short.
  const Truth truth{{{1, 1, -0.1F, -1, 0, 0, 100},
                     {1, 5, 1, 0, 0, 0, 100},
                     {1, 0.15F, 2, 1, 0, 0, 100},
                     {1, 1, 3, 1, 0, 0, 69}},
                    {}};
  harness::ClusterTruth matches;
  TrackSummary tracks;
  const auto add_track = [&](std::uint32_t particle, std::uint32_t matching) {
    std::vector<ClusterId> clusters(20);
    for (std::uint32_t i = 0; i < clusters.size(); ++i) {
      clusters[i] = matches.particles.start.size() - 1;
      matches.particles.push_back(std::vector<std::uint32_t>(i < matching ? 1 : 0, particle));
    }
    tracks.clusters.push_back(clusters);
    tracks.q_over_pt.push_back(1);
  };
  add_track(0, 20);
  add_track(0, 18);
  add_track(1, 17);
  add_track(2, 20);
  add_track(0, 0);
  const harness::Plots plots = plot_tracks(tracks, score_tracks(tracks, truth, matches), truth);

  using Bin = std::pair<int, double>;
  EXPECT_THAT(content_of(plots.curve("efficiency/eta")), ElementsAre(Bin(1, 1), Bin(1, 0)));
  EXPECT_THAT(content_of(plots.curve("efficiency/phi")), ElementsAre(Bin(1, 0), Bin(1, 1)));
  EXPECT_THAT(content_of(plots.curve("efficiency/pt")),
              ElementsAre(Bin(1, 1), Bin(1, 1), Bin(1, 0)));
  EXPECT_THAT(content_of(plots.curve("clone_rate/eta")), ElementsAre(Bin(2, 0.5)));
  EXPECT_THAT(content_of(plots.curve("fake_rate/eta")),
              ElementsAre(Bin(2, 0), Bin(1, 1), Bin(1, 0)));
  EXPECT_EQ(plots.curve("fake_rate/eta").outside, 1U);
  EXPECT_EQ(plots.histogram("count/clusters").counts[20], 5U);
  EXPECT_THAT(refusal([&] { std::ignore = plots.curve("pull/y"); }), HasSubstr("pull/y"));
}

}  // namespace
}  // namespace driftlock::test
