#include <driftlock/core/settings_text.hpp>
#include <driftlock/simulator/simulator.hpp>
#include "simulator/tests/spread.hpp"
#include "src/testing/support.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace driftlock::test {
namespace {

Settings gun_in(const char* detector, const std::string& overrides) {
  Settings settings = simulator::preset("gun");
  apply_overrides(settings, simulator::detector_overrides(detector));
  apply_overrides(settings, overrides);
  return settings;
}

/// One chamber of 40 rows with gaps, each with the most pads, in 7 sectors a side.
Settings gun_with_pads(float width_cm, float height_cm, const std::string& overrides) {
  Settings settings = gun_in("alice", "detector.sectorsPerSide=7;detector.driftLength=330");
  RowTable& table = settings.detector.rows;
  for (; table.count < 40; ++table.count) {
    table.rows[table.count] = {0,
                               260 * width_cm + 1.37F * height_cm * static_cast<float>(table.count),
                               kMostPadsInRow, width_cm, height_cm};
  }
  apply_overrides(settings, overrides);
  return settings;
}

/// The charges in the 5 pads and 5 time bins around a crossing.
std::vector<float> charges_under(const Crossing& c, const Digits& digits) {
  std::vector<float> charges;
  const std::uint32_t row = c.sector * kRows + c.row;
  for (std::uint32_t i = digits.row_start[row]; i < digits.row_start[row + 1]; ++i) {
    if (std::fabs(c.pad - static_cast<float>(pad_of(digits.cell[i]))) < 2.5F &&
        std::fabs(c.time_bin - static_cast<float>(time_bin_of(digits.cell[i]))) < 2.5F)
      charges.push_back(digits.charge_adc[i]);
  }
  return charges;
}

TEST(Detectors, TheNamedOnesHaveTheirPublishedPads) {
  EXPECT_TRUE(is_alice(gun_in("alice", "sim.seed=1").detector));
  const Detector star(gun_in("star", "sim.seed=1").detector);
  EXPECT_EQ(star.rows, 45);
  EXPECT_EQ(star.sector_pads, 1750 + 3942);
  EXPECT_FLOAT_EQ(star.row[44].x_cm, 189.195F);
  const Detector mpd(gun_in("mpd", "sim.seed=1").detector);
  EXPECT_EQ(mpd.rows, 53);
  EXPECT_FLOAT_EQ(mpd.row[52].x_cm, 119);
  EXPECT_THAT(refusal([] { simulator::detector_overrides("tsar"); }),
              HasSubstr("alice, star, mpd"));
}

void expect_on_helix(const Crossing& c, const Particle& p, const Settings& settings,
                     const Detector& detector) {
  const RowGeometry& row = detector.row[c.row];
  const double side = detector.side_sign(c.sector);
  const double y = side * (c.pad - (row.pads - 1) / 2.0) * row.pad_width_cm;
  const double azimuth =
      (c.sector + 0.5) * 2 * std::numbers::pi / detector.sectors_per_side + std::atan2(y, row.x_cm);
  const double radius = 667.128 * p.pt_gev;
  const double half_turn = std::asin(std::hypot(row.x_cm, y) / (2 * radius));
  EXPECT_NEAR(std::remainder(azimuth - p.phi_rad + p.charge * half_turn, 2 * std::numbers::pi), 0,
              2e-4);
  const double drift_cm = (c.time_bin - settings.run.time_origin) * settings.run.drift_per_bin;
  EXPECT_NEAR(side * (detector.drift_length_cm - drift_cm),
              p.vertex_z_cm + 2 * radius * half_turn * std::sinh(p.eta), 0.05);
}

TEST(Detectors, CrossingsLieOnTheHelixAndDigitsUnderThem) {
  for (const std::string flight : {"sim.fullFlight=false", "sim.fullFlight=true"}) {
    const std::string overrides = "sim.tracks=20;run.bz=5;sim.innerMaterial=0;" + flight;
    for (const Settings& settings :
         {gun_in("star", overrides), gun_with_pads(0.25F, 0.6F, overrides)}) {
      const Frame frame = simulator::simulate(settings);
      const Detector detector(settings.detector);
      const Truth& truth = frame.truth->host();
      ASSERT_GT(truth.crossings.size(), 15 * detector.rows);
      std::size_t unseen = 0;
      for (const Crossing& c : truth.crossings) {
        expect_on_helix(c, truth.particles[c.particle], settings, detector);
        unseen += charges_under(c, frame.digits->host()).empty() ? 1 : 0;
      }
      EXPECT_LT(unseen, truth.crossings.size() / 30);
    }
  }
}

TEST(Detectors, AnImperfectOneHasDigitsOnlyOnItsPads) {
  Settings settings = simulator::preset("pp");
  settings.detector = gun_with_pads(0.25F, 0.6F, "sim.seed=1").detector;
  apply_overrides(
      settings,
      "sim.rate=20;sim.distortion=1;sim.commonMode=0.5;sim.noiseEverywhere=true;sim.noise=0.7");
  const Frame frame = simulator::simulate(settings);
  const Detector detector(settings.detector);
  const Digits& digits = frame.digits->host();
  EXPECT_NO_THROW(check_digits(digits, settings.run.last_time_bin + 1, detector));
  EXPECT_EQ(pad_of(std::ranges::max(digits.cell, {}, pad_of)), kMostPadsInRow - 1);
  EXPECT_EQ(digits.row_start[13 * kRows + 40], digits.size());
  EXPECT_LT(digits.row_start[13 * kRows + 39], digits.size());
  EXPECT_EQ(frame.conditions.calibration.gain_code.size(), detector.pads());
  EXPECT_EQ(frame.conditions.calibration.distortion.size(), distortion_nodes(detector));
}

TEST(Detectors, EveryMethodLosesTheChargeThatFallsBetweenRows) {
  for (const std::string method : {"sim.byElectron=true", "sim.byElectron=false",
                                   "sim.byElectron=false;sim.fullFlight=true"}) {
    const Frame frame = simulator::simulate(
        gun_in("star",
               "sim.tracks=60;run.bz=0;sim.phi=[15,15];sim.eta=[0.1,0.1];sim.vertexSigma=0;sim."
               "ptMin=0.525;"
               "sim.ptMean=0.525;sim.innerMaterial=0;sim.noise=0;sim.threshold=0.25;"
               "sim.gain=[0.05,0.05,0.05,0.05];sim.leastCharge=0.001;" +
                   method));
    const Digits& digits = frame.digits->host();
    Spread inner;
    for (std::uint32_t i = 0; i < digits.row_start[13]; ++i)
      inner.add(time_bin_of(digits.cell[i]), digits.charge_adc[i]);
    // 68 electrons per cm over 1.15 cm, of which 4.5 % are attached, and 1.03 for the sampling.
    EXPECT_NEAR(inner.weight / (60 * 13 * 0.05), 68 * 1.15 * 0.955 * 1.03, 7) << method;
    EXPECT_NEAR(inner.mean(), (210 - 8.9) / 1.088 + 0.977, 0.3) << method;
  }
}

TEST(Detectors, TheGainSuitsSmallAndLargePadsUnlessItIsSet) {
  for (const auto& [width_cm, height_cm] : {std::pair(0.2F, 0.4F), {0.9F, 6.0F}}) {
    const Frame frame = simulator::simulate(
        gun_with_pads(width_cm, height_cm, "sim.tracks=10;run.bz=0;sim.eta=[-0.3,0.3]"));
    std::vector<float> peaks;
    for (const Crossing& c : frame.truth->host().crossings) {
      const std::vector<float> charges = charges_under(c, frame.digits->host());
      peaks.push_back(charges.empty() ? 0 : std::ranges::max(charges));
    }
    ASSERT_GT(peaks.size(), 200);
    std::ranges::sort(peaks);
    EXPECT_GT(peaks[peaks.size() / 2], 12) << height_cm;
    EXPECT_LT(peaks[peaks.size() * 9 / 10], 700) << height_cm;
    const Frame again = simulator::simulate(frame.conditions.settings);
    EXPECT_TRUE(again.digits->host().charge_adc == frame.digits->host().charge_adc);
  }
  const Settings own = gun_with_pads(0.2F, 0.4F, "sim.tracks=0;sim.gain=[2,2,2,2]");
  EXPECT_EQ(simulator::simulate(own).conditions.settings.sim.gain, own.sim.gain);
}

}  // namespace
}  // namespace driftlock::test
