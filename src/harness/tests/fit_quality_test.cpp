#include <driftlock/harness/qa/fit_quality.hpp>

#include "src/testing/support.hpp"

#include <cmath>
#include <numeric>
#include <random>

namespace driftlock::test {
namespace {

struct MeasuredTracks {
  Truth truth;
  MergedTracks tracks;
  harness::TrackQuality quality;

  void add(const Particle& particle, std::size_t clusters, float chi2, float dedx) {
    quality.owners.push_back({tracks.size(), tracks.size(), true});
    quality.measured.emplace_back(tracks.size(), tracks.size());
    truth.particles.push_back(particle);
    tracks.records.push_back({.state = {.q_over_pt = 1 / particle.pt_gev, .chi2 = chi2},
                              .dedx_total = {dedx, dedx + 10, 0, 0, dedx}});
    tracks.clusters.push_back(std::vector<ClusterId>(clusters));
  }
};

TEST(FitQuality, ATrueChi2HasTheExpectedSpreadAndAFlatProbability) {
  std::mt19937 random(1);
  MeasuredTracks made;
  for (int i = 0; i < 10000; ++i) {
    const int clusters = 70 + i % 80;
    made.add({.pt_gev = 1}, clusters,
             std::chi_squared_distribution<float>(static_cast<float>(2 * clusters - 5))(random), 0);
  }
  harness::Plots plots;
  const auto chi2 = score_chi2(made.tracks, made.quality, &plots);
  EXPECT_NEAR(chi2.mean, 1, 0.004);
  EXPECT_NEAR(chi2.spread / chi2.expected_spread, 1, 0.03);
  for (const std::uint64_t count : plots.histogram("chi2/probability").counts)
    EXPECT_NEAR(static_cast<double>(count), 200, 60);

  // One wild track shows in the spread, though not in its core.
  made.add({.pt_gev = 1}, 70, 1e4F, 0);
  const auto wild = score_chi2(made.tracks, made.quality);
  EXPECT_GT(wild.spread, 5 * wild.expected_spread);
  EXPECT_NEAR(wild.core_spread, chi2.core_spread, 1e-3);

  made.add({.pt_gev = 1}, 70, NAN, 0);
  EXPECT_TRUE(std::isnan(score_chi2(made.tracks, made.quality, &plots).spread));
}

TEST(FitQuality, TheDedxResolutionIsThatOfPionsByTheirWholeMomentum) {
  MeasuredTracks made;
  made.add({.pt_gev = 0.5F, .pdg = 211}, 70, 0, 45);
  EXPECT_TRUE(std::isnan(score_dedx(made.tracks, made.quality, made.truth).resolution));
  made.add({.pt_gev = 0.3F, .eta = 1, .pdg = -211}, 70, 0, 55);
  made.add({.pt_gev = 0.5F, .eta = 1, .pdg = 211}, 70, 0, 500);
  made.add({.pt_gev = 0.5F, .pdg = 13}, 70, 0, 5000);
  harness::Plots plots;
  const auto dedx = score_dedx(made.tracks, made.quality, made.truth, &plots);
  EXPECT_EQ(dedx.tracks, 2U);
  EXPECT_DOUBLE_EQ(dedx.mean, 50);
  EXPECT_DOUBLE_EQ(dedx.resolution, 0.1);

  const auto& chambers = plots.curve("dedx/pions/chamber/mean").points;
  ASSERT_EQ(chambers.size(), 2U);
  EXPECT_DOUBLE_EQ(chambers[0].estimate.value, 50);
  EXPECT_DOUBLE_EQ(chambers[1].estimate.value, 60);
  const harness::Density& bands = plots.density("dedx/bands");
  EXPECT_EQ(std::reduce(bands.counts.begin(), bands.counts.end()), 3U);
  EXPECT_EQ(bands.outside, 1U);
}

}  // namespace
}  // namespace driftlock::test
