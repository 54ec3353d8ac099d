// The expected lifetimes, masses and branching ratios are the Particle Data Group's.

#include <driftlock/core/settings_text.hpp>
#include <driftlock/simulator/simulator.hpp>
#include "simulator/tests/spread.hpp"
#include "src/core/species.hpp"
#include "src/testing/support.hpp"

#include <cmath>
#include <map>

namespace driftlock::test {
namespace {

constexpr const char* kVacuum = "run.material=0;sim.innerMaterial=0;";

Truth truth_with(const std::string& overrides, const Events& events = {}) {
  Settings settings = simulator::preset("pp");
  apply_overrides(settings, overrides);
  simulator::Given given;
  if (!events.particles.empty()) given.particles = simulator::place_events(events, settings);
  return simulator::simulate_on_demand(settings, given).truth->host();
}

/// Copies of one particle from the origin. The frame ends before any electron arrives.
Truth decays_of_beam(std::int32_t pdg, float pt_gev, float eta, std::uint32_t count,
                     const std::string& overrides) {
  const Particle particle{
      .charge = species_of(pdg)->charge, .pt_gev = pt_gev, .phi_rad = 1, .eta = eta, .pdg = pdg};
  return truth_with("run.lastTimeBin=1;sim.secondaries=[0,0,0];" + overrides,
                    {HostArray<Particle>(count, particle), {0, count}, true, true});
}

/// The daughters of one particle, with their momenta added up.
struct Family {
  void add(const Particle& p) {
    const double momentum = p.pt_gev * std::cosh(double{p.eta});
    energy += std::hypot(momentum, species_of(p.pdg)->mass_gev);
    x += p.pt_gev * std::cos(double{p.phi_rad});
    y += p.pt_gev * std::sin(double{p.phi_rad});
    z += p.pt_gev * std::sinh(double{p.eta});
    charge += p.charge;
    codes.push_back(p.pdg);
    vertex = p.at_vertex();
  }
  [[nodiscard]] double mass() const { return std::sqrt(energy * energy - x * x - y * y - z * z); }

  double energy = 0, x = 0, y = 0, z = 0;
  int charge = 0;
  std::vector<std::int32_t> codes;
  Kinematics vertex{};
};

std::map<std::int32_t, Family> families_of(const Truth& truth) {
  std::map<std::int32_t, Family> families;
  for (const Particle& p : truth.particles) {
    if (p.parent != Particle::kNone) families[p.parent].add(p);
  }
  return families;
}

TEST(Decays, TheDaughtersVerticesGiveTheLifetimes) {
  struct Beam {
    std::int32_t pdg;
    float pt_gev;
    double mass_gev, lifetime_ns;
  };
  constexpr std::uint32_t kCount = 40000;
  for (const auto& [pdg, pt_gev, mass_gev, lifetime_ns] :
       {Beam{kPion, 0.05F, 0.13957, 26.033}, Beam{-kKaon, 0.1F, 0.493677, 12.380},
        Beam{kShortKaon, 1, 0.497611, 0.08954}, Beam{kLambda, 1, 1.115683, 0.2617}}) {
    // In a vacuum, z grows in step with the particle's own time until it leaves through the end.
    const std::string seed = "sim.seed=" + std::to_string(std::abs(pdg));
    const auto families = families_of(decays_of_beam(pdg, pt_gev, 1, kCount, kVacuum + seed));
    double decays = 0;
    double z_cm = 0;
    for (std::int32_t i = 0; i < static_cast<std::int32_t>(kCount); ++i) {
      decays += families.contains(i) ? 1 : 0;
      z_cm += families.contains(i) ? families.at(i).vertex.z_cm : kPadPlaneZCm;
    }
    const double measured_ns = z_cm * mass_gev / (pt_gev * std::sinh(1.0)) / 29.9792458 / decays;
    RecordProperty("lifetime_ns_" + std::to_string(pdg), ::testing::PrintToString(measured_ns));
    RecordProperty("decays_" + std::to_string(pdg), static_cast<int>(decays));
    ASSERT_GT(decays, kCount / 3);
    EXPECT_NEAR(measured_ns / lifetime_ns, 1, 3 / std::sqrt(decays)) << pdg;
  }
}

TEST(Decays, InAFrameTheDaughtersGiveTheMassAndTheChargeOfTheirParent) {
  const Truth truth = truth_with("");
  std::map<std::int32_t, Spread> masses;
  for (const auto& [index, family] : families_of(truth)) {
    const Particle& parent = truth.particles[index];
    ASSERT_EQ(family.charge, parent.charge);
    ASSERT_GT(parent.flight_cm, 0);
    if (parent.pdg != kPhoton) masses[std::abs(parent.pdg)].add(family.mass());
    if (parent.charge != 0) continue;
    ASSERT_EQ(parent.rows_crossed, 0);
    Family alone;
    alone.add(parent);
    ASSERT_NEAR(family.energy / alone.energy, 1, 1e-5);
    ASSERT_NEAR(std::hypot(family.x - alone.x, family.y - alone.y, family.z - alone.z), 0,
                parent.pdg == kPhoton ? 0.002 : 1e-5 * alone.energy);
    ASSERT_NEAR(
        std::hypot(family.vertex.x_cm - parent.vertex_x_cm, family.vertex.y_cm - parent.vertex_y_cm,
                   family.vertex.z_cm - parent.vertex_z_cm),
        parent.flight_cm, 1e-3);
  }
  for (const auto& [pdg, mass_gev] : {std::pair(kShortKaon, 0.497611),
                                      {kLambda, 1.115683},
                                      {kPion, 0.13957},
                                      {kKaon, 0.493677},
                                      {kNeutralPion, 0.1349768}}) {
    RecordProperty("mass_mev_" + std::to_string(pdg), std::to_string(1000 * masses[pdg].mean()));
    EXPECT_GT(masses[pdg].weight, 50) << pdg;
    EXPECT_NEAR(masses[pdg].mean(), mass_gev, 1e-5) << pdg;
    EXPECT_LT(masses[pdg].width(), 1e-4) << pdg;
  }
  for (const Particle& p : truth.particles) {
    ASSERT_GE(p.event, 0);
    if (p.parent == Particle::kNone) continue;
    const Particle& parent = truth.particles.at(p.parent);
    ASSERT_TRUE(p.primary == 0 && p.event == parent.event &&
                p.collision_time_bin == parent.collision_time_bin);
  }
}

TEST(Decays, ModesHaveTheirBranchingRatios) {
  const auto expect_shares = [](std::int32_t pdg,
                                const std::map<std::vector<std::int32_t>, double>& expected) {
    const Truth truth = decays_of_beam(pdg, 0.01F, 0, 8000, kVacuum);
    std::map<std::vector<std::int32_t>, double> counts;
    for (const auto& [index, family] : families_of(truth))
      counts[family.codes] += index < 8000 ? 1 : 0;
    for (const auto& [codes, share] : expected)
      EXPECT_NEAR(counts[codes], 8000 * share, 4 * std::sqrt(8000 * share * (1 - share))) << pdg;
  };
  expect_shares(-kKaon, {{{13, -14}, 0.6356},
                         {{-211, 111}, 0.2067},
                         {{-211, -211, 211}, 0.0558},
                         {{111, 11, -12}, 0.0507},
                         {{111, 13, -14}, 0.0335},
                         {{-211, 111, 111}, 0.0176}});
  expect_shares(kShortKaon, {{{211, -211}, 0.692}, {{111, 111}, 0.3069}});
  expect_shares(-kLambda, {{{-2212, 211}, 0.641}, {{-2112, 111}, 0.359}});
  expect_shares(kNeutralPion, {{{22, 22}, 0.9882}, {{-11, 11, 22}, 0.0117}});
  expect_shares(311, {{{310}, 0.5}, {{130}, 0.5}});
  expect_shares(3334, {{{3122, -321}, 0.678}, {{3322, -211}, 0.236}, {{3312, 111}, 0.086}});
}

TEST(Decays, PhotonsConvertInStepWithTheMatterThatTheyCross) {
  constexpr std::uint32_t kCount = 100000;
  const std::string matter = "run.bz=0;sim.innerMaterial=0.02;";
  std::array<double, 2> conversions{};
  for (const auto& [index, pair] : families_of(decays_of_beam(kPhoton, 100, 0, kCount, matter))) {
    ASSERT_THAT(pair.codes, ElementsAre(-11, 11));
    ++conversions.at(
        std::hypot(pair.vertex.x_cm, pair.vertex.y_cm) < DetectorShape().inner_wall_cm ? 0 : 1);
  }
  const double inside = kCount * (1 - std::exp(-7.0 / 9 * 0.02));
  const double in_gas = (kCount - inside) * (1 - std::exp(-7.0 / 9 * 171.5 / 28811.7));
  EXPECT_NEAR(conversions[0], inside, 3 * std::sqrt(inside));
  EXPECT_NEAR(conversions[1], in_gas, 3 * std::sqrt(in_gas));
  EXPECT_EQ(decays_of_beam(kPhoton, 0.001F, 0, 1000, "sim.innerMaterial=1").particles.size(), 1000);
  EXPECT_EQ(decays_of_beam(kPhoton, 1, 0, 1000, kVacuum).particles.size(), 1000);
}

TEST(Decays, AKinksDaughterStartsWhereItsParentsCrossingsEnd) {
  const Truth truth = truth_with(
      "sim.species=[1,0];sim.ptMin=0.5;sim.eta=[-0.5,0.5];sim.tracks=500;"
      "sim.multiplicity=[0,0];sim.secondaries=[0,0,0]");
  std::map<std::uint32_t, Crossing> last;
  for (const Crossing& crossing : truth.crossings) last[crossing.particle] = crossing;
  Spread gap_cm;
  for (const auto& [index, family] : families_of(truth)) {
    if (index >= 500 || !last.contains(index)) continue;
    const RowGeometry& row = row_geometry()[last[index].row];
    const double y = (last[index].pad - (row.pads - 1) / 2.0) * row.pad_width_cm;
    gap_cm.add(std::hypot(family.vertex.x_cm, family.vertex.y_cm) - std::hypot(row.x_cm, y));
  }
  EXPECT_GT(gap_cm.weight, 50);
  // It is half a row, but more behind the gaps between chambers and sectors.
  EXPECT_NEAR(gap_cm.mean(), 1.5, 1.2);
}

TEST(Decays, NeedFullFlightAndNeutralParticlesNeedThem) {
  EXPECT_THAT(refusal([] { truth_with("sim.fullFlight=false;sim.secondaries=[0,0,0]"); }),
              HasSubstr("sim.decays start off the beam line"));
  EXPECT_THAT(refusal([] { decays_of_beam(kLambda, 1, 0, 1, "sim.decays=false"); }),
              HasSubstr("particle 0: it is neutral"));
}

}  // namespace
}  // namespace driftlock::test
