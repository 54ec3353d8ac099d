#include <driftlock/core/formulas/distortion.hpp>
#include <driftlock/simulator/simulator.hpp>
#include "simulator/model.hpp"
#include "src/testing/support.hpp"

#include <cmath>

namespace driftlock::test {
namespace {

TEST(Imperfections, AreDrawnAsTheSettingsSayUnlessTheyAreGiven) {
  const SimSettings sim{.gain_spread = 0.12F, .dead_pads = 0.02F, .distortion = 1.5F};
  const Calibration drawn = simulator::draw_imperfections(sim, {}, {});
  double squares = 0;
  for (const std::uint16_t code : drawn.gain_code) squares += std::pow(gain_of(code) - 1, 2);
  EXPECT_NEAR(std::sqrt(squares / kPads), 0.12, 0.001);
  EXPECT_NEAR(std::count(drawn.dead.begin(), drawn.dead.end(), 1), 0.02 * kPads, 400);
  float longest = 0;
  for (const Shift& s : drawn.distortion) longest = std::max(longest, std::hypot(s.x, s.y, s.z));
  EXPECT_NEAR(longest, 1.5, 1e-5);

  Calibration given;
  given.set_dead(7);
  const Calibration mixed = simulator::draw_imperfections(sim, given, {});
  EXPECT_TRUE(mixed.dead == given.dead && mixed.gain_code == drawn.gain_code);
}

TEST(Imperfections, APadsChargeFollowsItsGainAndADeadPadGivesNone) {
  const std::uint32_t row = 20 * kRows + 70;
  const std::uint32_t first_pad = pad_index(20, row_geometry()[70], 0);
  Conditions conditions;
  conditions.settings.run.last_time_bin = 999;
  conditions.settings.sim.noise = 0;
  conditions.calibration.set_gain(first_pad + 11, 1.5F);
  conditions.calibration.set_dead(first_pad + 12);
  const std::vector<simulator::Avalanche> three{
      {10, 50, 200, 0}, {11, 50, 200, 1}, {12, 50, 200, 2}};
  const auto peak_on = [&](std::uint32_t pad) {
    const simulator::RowDigits digits = simulator::digitise(three, row, conditions, {});
    float peak = 0;
    for (std::size_t i = 0; i < digits.cell.size(); ++i) {
      if (pad_of(digits.cell[i]) == pad) peak = std::max(peak, digits.charge_adc[i]);
    }
    return peak;
  };
  EXPECT_NEAR(peak_on(11) / peak_on(10), 1.5, 0.005);
  conditions.settings.sim.noise = 3;
  conditions.settings.sim.noise_everywhere = true;
  EXPECT_GT(peak_on(13), 0);
  EXPECT_EQ(peak_on(12), 0);
}

TEST(Imperfections, TheMapIsLinearBetweenItsNodesAndConstantBeyondThem) {
  HostArray<Shift> map(distortion_nodes());
  for (std::uint32_t i = 0; i < map.size(); ++i) {
    const MapNode node = MapNode::at(i);
    ASSERT_EQ(node.index(), i);
    map[i] = {static_cast<float>(node.x + node.sector), static_cast<float>(node.y),
              static_cast<float>(node.drift * node.x)};
  }
  const Shift inside = formulas::correction_at(map, 2, 111, 111 * kTanHalfSector / 4, 220);
  EXPECT_NEAR(inside.x, 4.5, 1e-5);
  EXPECT_NEAR(inside.y, 2.5, 1e-5);
  EXPECT_NEAR(inside.z, 4.4 * 2.5, 1e-5);
  EXPECT_EQ(formulas::correction_at(map, 35, 300, 99, 400), (Shift{51, 4, 80}));
  EXPECT_EQ(formulas::correction_at(map, 0, 50, -99, NAN), (Shift{0, 0, 0}));
}

TEST(Imperfections, TheMapTakesADistortedPointBackToItsOrigin) {
  const HostArray<Shift> map = simulator::draw_imperfections({.distortion = 3}, {}, {}).distortion;
  for (const std::uint32_t sector : {4U, 22U}) {
    const float side = side_sign(sector);
    const simulator::Stretch origin{0, 0, {{90, 5, side * 30}, {240, -30, side * 120}}};
    simulator::Stretch seen = origin;
    simulator::distort(seen, sector, map, {});
    for (std::size_t i = 0; i < origin.points.size(); ++i) {
      const auto [x, y, z] = seen.points[i];
      const Shift s = formulas::correction_at(map, sector, x, y, 250 - side * z);
      EXPECT_GT(std::fabs(s.x), 0.4);
      EXPECT_LT(std::hypot(x + s.x - origin.points[i].x, y + s.y - origin.points[i].y,
                           z + s.z - origin.points[i].z),
                1e-3);
    }
  }
}

}  // namespace
}  // namespace driftlock::test
