#include <driftlock/core/settings_text.hpp>
#include <driftlock/simulator/simulator.hpp>
#include "simulator/model.hpp"
#include "simulator/tests/spread.hpp"
#include "src/testing/support.hpp"

#include <cmath>
#include <numbers>

namespace driftlock::test {
namespace {

Frame simulate(const char* overrides) {
  Settings settings = simulator::preset("gun");
  apply_overrides(settings, overrides);
  return simulator::simulate(settings);
}

TEST(Simulator, PhiloxGivesThePublishedVectorAndDistributionsTheirMoments) {
  simulator::Random random(0, simulator::Purpose{}, 0);
  EXPECT_EQ(random.bits(), 0x6627E8D5);
  Spread gaussian;
  Spread exponential;
  for (int i = 0; i < 1000000; ++i) {
    gaussian.add(simulator::gaussian()(random));
    exponential.add(simulator::exponential()(random));
  }
  EXPECT_NEAR(gaussian.mean(), 0, 0.004);
  EXPECT_NEAR(gaussian.width(), 1, 0.003);
  EXPECT_NEAR(exponential.mean(), 1, 0.004);
  EXPECT_NEAR(exponential.width(), 1, 0.006);
}

TEST(Simulator, IonisationFollowsBetheBloch) {
  for (const auto& [beta_gamma, value] :
       {std::pair(0.5, 3.702), {1, 1.583}, {3.76, 0.986}, {100, 1.345}, {1e4, 1.498}}) {
    EXPECT_NEAR(simulator::relative_ionisation(beta_gamma), value, 1e-3);
  }
}

TEST(Simulator, CrossingsLieOnTheParticlesCircle) {
  const Frame frame =
      simulate("sim.tracks=40;sim.ptMin=0.1;sim.ptMean=0.4;run.bz=5;run.timeOrigin=3");
  const Truth& truth = frame.truth->host();
  ASSERT_GT(truth.crossings.size(), 3000);
  for (const Crossing& c : truth.crossings) {
    const Particle& p = truth.particles[c.particle];
    const RowGeometry& row = row_geometry()[c.row];
    const double y = side_sign(c.sector) * (c.pad - (row.pads - 1) / 2.0) * row.pad_width_cm;
    const double azimuth =
        (10 + 20 * (c.sector % 18)) * std::numbers::pi / 180 + std::atan2(y, row.x_cm);
    // In a positive field a positive particle turns clockwise, with 667.13 cm of radius per GeV/c.
    const double radius = 667.128 * p.pt_gev;
    const double half_turn = std::asin(std::hypot(row.x_cm, y) / (2 * radius));
    EXPECT_NEAR(std::remainder(azimuth - p.phi_rad + p.charge * half_turn, 2 * std::numbers::pi), 0,
                2e-4);
    const double z = side_sign(c.sector) * (250 - (c.time_bin - 3) * 0.514984);
    EXPECT_NEAR(z, p.vertex_z_cm + 2 * radius * half_turn * std::sinh(p.eta), 0.03);
  }
}

/// Stiff tracks along a sector's centre line at z = 0, without noise or threshold to speak of.
constexpr const char* kStraight =
    "sim.tracks=20;run.bz=0;sim.phi=[10,10];sim.eta=[0,0];sim.vertexSigma=0;sim.ptMin=0.525;"
    "sim.ptMean=0.525;sim.noise=0;sim.threshold=0.25;";

TEST(Simulator, BothModelsGiveTheChargeAndWidthsOfAFullDrift) {
  for (const std::string model : {"true", "false"}) {
    const Frame frame = simulate((kStraight + ("sim.byElectron=" + model)).c_str());
    const Digits& digits = frame.digits->host();
    Spread y;
    Spread time;
    for (std::uint32_t row = 63; row < 97; ++row) {
      for (std::uint32_t i = digits.row_start[row]; i < digits.row_start[row + 1]; ++i) {
        y.add((pad_of(digits.cell[i]) - (row_geometry()[row].pads - 1) / 2.0) * 0.6,
              digits.charge_adc[i]);
        time.add(time_bin_of(digits.cell[i]), digits.charge_adc[i]);
      }
    }
    // 34 electrons per cm, of which 12 % are attached, 2.98 ADC each, and 1.03 for the sampling.
    EXPECT_NEAR(y.weight / (20 * 34), 34 * 0.886 * 2.98 * 1.03, 7) << model;
    EXPECT_NEAR(time.mean(), 250 / 0.514984 + 0.97692, 0.06) << model;
    EXPECT_NEAR(y.width(), std::hypot(0.0209 * std::sqrt(250), 0.6 / std::sqrt(12)), 0.025)
        << model;
    EXPECT_NEAR(time.width(), std::hypot(0.0221 * std::sqrt(250) / 0.514984, 0.448), 0.05) << model;
  }
}

TEST(Simulator, PureNoisePassesTheThresholdAtTheGaussianRateAndHasNoLabels) {
  const Frame frame = simulate("sim.tracks=0;sim.noiseEverywhere=true;sim.noise=0.85");
  const double expected = 551.0 * kPads * std::erfc(2.875 / 0.85 / std::sqrt(2)) / 2;
  const Digits& digits = frame.digits->host();
  EXPECT_NEAR(digits.size(), expected, 4 * std::sqrt(expected));
  EXPECT_EQ(*std::min_element(digits.charge_adc.begin(), digits.charge_adc.end()), 3);
  EXPECT_TRUE(digits.labels.value.empty());
}

TEST(Simulator, ADigitIsLabelledWithAParticleThatPassedNearby) {
  const Frame frame = simulate("sim.tracks=10;sim.ptMin=2;sim.ptMean=3;sim.byElectron=false");
  const Digits& digits = frame.digits->host();
  const auto& crossings = frame.truth->host().crossings;
  ASSERT_GT(digits.size(), 5000);
  for (std::uint32_t i = 0; i < digits.size(); ++i) {
    ASSERT_FALSE(digits.labels[i].empty());
    const std::uint32_t row = group_of(digits.row_start, i);
    EXPECT_TRUE(std::any_of(
        crossings.begin(), crossings.end(),
        [&](const Crossing& c) {
          return c.particle == digits.labels[i][0] && c.sector * kRows + c.row == row &&
                 std::fabs(c.pad - static_cast<float>(pad_of(digits.cell[i]))) < 5 &&
                 std::fabs(c.time_bin - static_cast<float>(time_bin_of(digits.cell[i]))) < 6;
        }))
        << "digit " << i;
  }
}

TEST(Simulator, TheSeedDecidesAndThreadsDoNot) {
  const auto charges = [](const char* overrides) {
    return simulate(overrides).digits->host().charge_adc;
  };
  EXPECT_TRUE(charges("processing.threads=1") == charges("processing.threads=2"));
  EXPECT_FALSE(charges("sim.seed=1") == charges("sim.seed=4294967297"));
}

TEST(Simulator, OrbitsKeepTheRateAndContradictionsAreRefused) {
  Settings settings = simulator::preset("benchmark");
  simulator::set_orbits(settings, 32);
  EXPECT_EQ(settings.run.last_time_bin, 14257);
  EXPECT_NEAR(static_cast<float>(settings.sim.tracks) / settings.sim.collision_span, 20000 / 950.0,
              0.01);
  EXPECT_THAT(refusal([] { simulate("sim.collisionSpan=10"); }), HasSubstr("triggered"));
  EXPECT_THAT(refusal([] { simulate("sim.ptMean=0.1"); }), HasSubstr("below sim.ptMin"));
  EXPECT_THAT(refusal([] { simulator::preset("ppb"); }), HasSubstr("pp, pbpb, gun, benchmark"));
  EXPECT_THAT(refusal([] { simulate("sim.multiplicity=[5,9]"); }), HasSubstr("set one to 0"));
  EXPECT_THAT(refusal([] { simulate("sim.secondaries=[1,0,0]"); }),
              HasSubstr("need sim.fullFlight"));
}

}  // namespace
}  // namespace driftlock::test
