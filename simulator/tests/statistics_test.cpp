// The realistic presets against the laws that they are built on. Seeds are fixed.

#include <driftlock/core/settings_text.hpp>
#include <driftlock/core/slices.hpp>
#include <driftlock/simulator/simulator.hpp>
#include "simulator/model.hpp"
#include "simulator/tests/spread.hpp"
#include "src/core/species.hpp"
#include "src/testing/support.hpp"

#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <set>

namespace driftlock::test {
namespace {

constexpr float kAlongSectorZero = std::numbers::pi_v<float> / 18;
constexpr const char* kNoMatter = "run.material=0;sim.innerMaterial=0;";
constexpr const char* kStraightAndQuiet =
    "run.bz=0;sim.noise=0;sim.threshold=0.25;sim.leastCharge=0.05;";

Settings settings_of(const char* preset, const std::string& overrides) {
  Settings settings = simulator::preset(preset);
  apply_overrides(settings, overrides);
  return settings;
}

Particle particle_of(std::int32_t pdg, float pt_gev, float z_cm, float eta = 0) {
  return {.charge = species_of(pdg)->charge,
          .pt_gev = pt_gev,
          .phi_rad = kAlongSectorZero,
          .eta = eta,
          .vertex_z_cm = z_cm,
          .pdg = pdg};
}

/// Copies of one particle, 40 bins apart, in a detector without flaws.
Frame beam_of(Particle particle, int count, const std::string& overrides) {
  Settings settings = settings_of("pp",
                                  "run.lastTimeBin=-1;sim.secondaries=[0,0,0];sim.decays=false;"
                                  "sim.gainSpread=0;sim.deadPads=0;sim.noisyPads=0;" +
                                      overrides);
  Events events{.have_times = true, .have_vertices = true};
  for (int i = 0; i < count; ++i) {
    particle.collision_time_bin = 40.37F * static_cast<float>(i);
    events.particles.push_back(particle);
  }
  events.start.push_back(count);
  const simulator::Given given{{}, simulator::place_events(events, settings)};
  return simulator::simulate(settings, given);
}

/// What the digits of the first outer chamber show, around the true crossings.
struct Signals {
  explicit Signals(const Frame& frame) {
    const Digits& digits = frame.digits->host();
    for (const Crossing& c : frame.truth->host().crossings) {
      if (c.row < 65 || c.row >= 95) continue;
      const std::uint32_t row = c.sector * kRows + c.row;
      Spread own_y;
      Spread own_time;
      const Cell* const cells = digits.cell.data();
      const auto bin = static_cast<std::uint32_t>(c.time_bin);
      const Cell* next = std::lower_bound(
          cells + digits.row_start[row], cells + digits.row_start[row + 1], make_cell(bin - 10, 0));
      for (; next != cells + digits.row_start[row + 1] && time_bin_of(*next) < bin + 10; ++next) {
        const float adc = digits.charge_adc[next - cells];
        const double dy = 0.6 * (static_cast<float>(pad_of(*next)) - c.pad);
        const double dt = static_cast<float>(time_bin_of(*next)) - c.time_bin;
        y.add(dy, adc);
        time.add(dt, adc);
        own_y.add(dy, adc);
        own_time.add(dt, adc);
      }
      charges.push_back(own_y.weight);
      if (own_y.weight == 0) continue;
      centre_y.add(own_y.mean());
      centre_time.add(own_time.mean());
    }
    std::sort(charges.begin(), charges.end());
  }

  [[nodiscard]] double mean_charge() const {
    return y.weight / static_cast<double>(charges.size());
  }
  [[nodiscard]] double charge_at(std::size_t percent) const {
    return charges[charges.size() * percent / 100];
  }

  Spread y, time, centre_y, centre_time;
  std::vector<double> charges;
};

TEST(Statistics, VarianceGrowsWithDriftLengthByTheDiffusionConstants) {
  for (const std::string model : {"true", "false"}) {
    const auto at_drift = [&](float length) {
      Particle particle = particle_of(kPion, 0.525F, 250 - length);
      particle.phi_rad += 0.02F;  // So that it visits all places on a pad.
      return Signals(beam_of(particle, 150,
                             kNoMatter + ("sim.byElectron=" + model + ";") + kStraightAndQuiet));
    };
    const Signals near = at_drift(40);
    for (const float length : {130.0F, 240.0F}) {
      const Signals far = at_drift(length);
      const auto constant = [&](const Spread& a, const Spread& b) {
        return std::sqrt((b.width() * b.width() - a.width() * a.width()) / (length - 40));
      };
      EXPECT_NEAR(constant(near.y, far.y), 0.0209, 0.001) << model << length;
      EXPECT_NEAR(0.514984 * constant(near.time, far.time), 0.0221, 0.001) << model << length;
      const double attached = 1.25e-3 * (length - 40) / 2.58;
      EXPECT_NEAR(far.mean_charge() / near.mean_charge(), std::exp(-attached), 0.04)
          << model << length;
    }
  }
}

TEST(Statistics, ChargePerLengthFollowsBetheBlochForEverySpecies) {
  struct Point {
    std::int32_t pdg;
    float beta_gamma, curve;
  };
  for (const Point point : {Point{kProton, 0.5F, 3.702F},
                            {-kKaon, 1, 1.583F},
                            {kPion, 3.76F, 0.986F},
                            {13, 100, 1.345F},
                            {kPositron, 1e4F, 1.498F},
                            {1000020040, 10, 4 * 1.057F}}) {
    const auto momentum = static_cast<float>(point.beta_gamma * species_of(point.pdg)->mass_gev);
    const Signals signals(beam_of(particle_of(point.pdg, momentum, 200), 200,
                                  std::string(kNoMatter) + kStraightAndQuiet));
    // 14 collisions of 2.46 electrons, 2.4 % attached, 2.98 ADC each, and 1.03 for the sampling.
    EXPECT_NEAR(signals.mean_charge() / (14 * 2.46 * 0.976 * 2.98 * 1.03 * point.curve), 1, 0.04)
        << point.pdg;
  }
}

TEST(Statistics, FastModeAgreesWithSingleElectrons) {
  for (const Particle& particle : {particle_of(kPion, 2, 20), particle_of(-kPion, 0.4F, 10, 0.7F),
                                   particle_of(kProton, 0.6F, 190)}) {
    const Signals slow(beam_of(particle, 300, "sim.byElectron=true"));
    const Signals fast(beam_of(particle, 300, "sim.byElectron=false"));
    ASSERT_GT(fast.charges.size(), 7000);
    EXPECT_NEAR(fast.mean_charge() / slow.mean_charge(), 1, 0.04);
    EXPECT_NEAR(fast.charge_at(50) / slow.charge_at(50), 1, 0.05);
    EXPECT_NEAR(fast.charge_at(90) / slow.charge_at(90), 1, 0.05);
    // The threshold takes more of a smooth tail than of single electrons.
    EXPECT_NEAR(fast.y.width() / slow.y.width(), 0.97, 0.04);
    EXPECT_NEAR(fast.time.width() / slow.time.width(), 1, 0.05);
    EXPECT_NEAR(fast.centre_y.width() / slow.centre_y.width(), 1, 0.08);
    EXPECT_NEAR(fast.centre_time.width() / slow.centre_time.width(), 1, 0.08);
    EXPECT_NEAR(fast.centre_time.mean(), slow.centre_time.mean(), 0.02);
  }
}

TEST(Statistics, CollisionIntervalsAreExponentialAndIndependent) {
  const Settings settings = settings_of("pp", "run.lastTimeBin=114049;sim.multiplicity=[10,10]");
  std::set<float> times;
  for (const Particle& particle : simulator::generate_primaries(settings))
    times.insert(particle.collision_time_bin);
  const double mean_gap = 2 / 0.199606;
  const double expected = (114049 + 550) / mean_gap;
  EXPECT_NEAR(times.size(), expected, 3 * std::sqrt(expected));

  std::vector<double> ranks;
  for (auto time = times.begin(); std::next(time) != times.end(); ++time)
    ranks.push_back(1 - std::exp((*time - *std::next(time)) / mean_gap));
  const auto count = static_cast<double>(ranks.size());
  double correlation = 0;
  for (std::size_t i = 1; i < ranks.size(); ++i)
    correlation += 12 * (ranks[i - 1] - 0.5) * (ranks[i] - 0.5) / count;
  EXPECT_NEAR(correlation, 0, 3 / std::sqrt(count));
  // Kolmogorov's test, at the 1 % level.
  std::sort(ranks.begin(), ranks.end());
  double distance = 0;
  for (std::size_t i = 0; i < ranks.size(); ++i)
    distance = std::max(distance, std::fabs(ranks[i] - (static_cast<double>(i) + 0.5) / count));
  EXPECT_LT(distance * std::sqrt(count), 1.63);
}

TEST(Statistics, LeadCollisionsHaveTheirMultiplicitySpectrumSpeciesAndVertices) {
  std::map<float, int> central;
  std::map<std::int32_t, Spread> by_species;
  Spread pt;
  for (const Particle& p :
       simulator::generate_primaries(settings_of("pbpb", "run.lastTimeBin=114049"))) {
    central[p.vertex_z_cm] += std::fabs(p.eta) < 0.5 ? 1 : 0;
    by_species[std::abs(p.pdg)].add(p.pt_gev);
    pt.add(p.pt_gev);
  }
  Spread density;
  Spread vertex;
  for (const auto& [z, count] : central) {
    density.add(count);
    vertex.add(z);
  }
  // Some of the 1,144 collisions have no particle.
  EXPECT_NEAR(density.sum / 1144, 550, 60);
  EXPECT_NEAR(vertex.width(), 5, 0.35);
  EXPECT_NEAR(pt.mean(), 0.7, 0.005);
  EXPECT_NEAR(by_species[kKaon].weight / pt.weight, 0.12, 0.002);
  EXPECT_NEAR(by_species[kProton].weight / pt.weight, 0.05, 0.002);
  EXPECT_GT(by_species[kProton].mean(), by_species[kKaon].mean());
}

TEST(Statistics, MatterScattersByHighlandsFormulaAndTakesEnergy) {
  const Settings settings = settings_of("pp", "run.bz=0;sim.decays=false");
  Spread phi;
  Spread eta;
  Spread in_gas;
  for (std::uint32_t i = 0; i < 4000; ++i) {
    Particle pion = particle_of(kPion, 1, 20);
    const std::vector<simulator::Passage> passages =
        simulator::fly_through_matter(pion, i, 0, settings, simulator::Layout(settings.detector))
            .passages;
    phi.add(pion.entry.phi_rad);
    eta.add(pion.entry.eta);
    const simulator::Arc& last = passages.back().arc;
    in_gas.add(std::atan2(last.chord_y, last.chord_x) + kAlongSectorZero - pion.entry.phi_rad);
    ASSERT_NEAR(1 - pion.entry.pt_gev, 0.0052, 0.0003);
  }
  const auto highland = [](double lengths) {
    return 0.0136 / 0.99 * std::sqrt(lengths) * (1 + 0.038 * std::log(lengths));
  };
  EXPECT_NEAR(phi.width() / highland(0.1), 1, 0.04);
  EXPECT_NEAR(eta.width() / highland(0.1), 1, 0.04);
  EXPECT_NEAR(in_gas.width() / highland(168 / 28811.7), 1, 0.04);
}

TEST(Flight, WithoutMatterALooperKeepsItsCircleForManyTurns) {
  const Particle looper = particle_of(kPion, 0.12F, 0, 0.1F);
  const Frame frame = beam_of(looper, 1, kNoMatter);
  const double radius = 666.24 * 0.12;
  std::uint32_t visits = 0;
  for (const Crossing& c : frame.truth->host().crossings) {
    const RowGeometry& row = row_geometry()[c.row];
    const double y = (c.pad - (row.pads - 1) / 2.0) * row.pad_width_cm;
    const double turn = c.sector * std::numbers::pi / 9;
    EXPECT_NEAR(std::hypot(row.x_cm - radius * std::sin(turn), y - radius * std::cos(turn)), radius,
                0.02);
    visits += c.row == 30 ? 1 : 0;
  }
  EXPECT_GE(visits,
            8);  // Out and back in each of its five turns, but for the gaps between sectors.
  EXPECT_LT(beam_of(looper, 1, "").truth->host().crossings.size(),
            frame.truth->host().crossings.size());
}

TEST(Electronics, NoisyPadsSaturationIonTailAndCommonModeDoWhatTheSettingsSay) {
  const auto digits_of = [](const std::string& overrides, std::int32_t pdg, float pt_gev) {
    return beam_of(particle_of(pdg, pt_gev, 200), 3, kNoMatter + overrides).digits->host();
  };
  const auto sum = [](const Digits& digits) {
    return std::accumulate(digits.charge_adc.begin(), digits.charge_adc.end(), 0.0);
  };
  const std::string quiet = kStraightAndQuiet;
  const Digits clean = digits_of(quiet, kProton, 0.3F);
  EXPECT_NEAR(sum(digits_of(quiet + "sim.ionTail=0.1276", kProton, 0.3F)) / sum(clean), 1.12,
              0.015);
  // Only the few pads with a signal show the loss.
  const double lost = sum(clean) - sum(digits_of(quiet + "sim.commonMode=1", kProton, 0.3F));
  EXPECT_NEAR(lost / sum(clean), 0.03, 0.015);

  const Digits heavy = digits_of(quiet, 1000020040, 0.7F);
  Spread ceiling;
  for (const float adc : heavy.charge_adc) {
    if (adc > 900) ceiling.add(adc);
  }
  EXPECT_GT(ceiling.weight, 500);
  EXPECT_NEAR(ceiling.mean(), 1023 - 72.5, 4);

  const Digits noisy = digits_of("sim.noisyPads=0.001", kPion, 1);
  std::size_t unlabelled = 0;
  for (std::uint32_t i = 0; i < noisy.size(); ++i) unlabelled += noisy.labels[i].empty() ? 1 : 0;
  EXPECT_NEAR(static_cast<double>(unlabelled) / (0.001 * kPads * 631), 0.69, 0.1);
}

TEST(Frames, DependOnSeedAndIndexAloneAndShareTheirDetector) {
  const auto frame_of = [](const std::string& overrides) {
    return simulator::simulate_on_demand(
        settings_of("pp", "run.lastTimeBin=300;sim.rate=100;" + overrides));
  };
  const Frame third = frame_of("sim.frame=3;processing.threads=1");
  const Frame again = frame_of("sim.frame=3;processing.threads=3");
  const Frame fourth = frame_of("sim.frame=4");
  EXPECT_TRUE(third.truth->host() == again.truth->host());
  EXPECT_FALSE(third.truth->host().particles[0] == fourth.truth->host().particles[0]);
  EXPECT_TRUE(third.conditions.calibration.gain_code == fourth.conditions.calibration.gain_code);

  Digits joined;
  for_each_sector(*again.digits, {},
                  [&](std::uint32_t /*sector*/, const Digits& some) { append_rows(joined, some); });
  const Digits& whole = third.digits->host();
  ASSERT_GT(whole.size(), 100000);
  EXPECT_TRUE(joined.row_start == whole.row_start && joined.cell == whole.cell &&
              joined.charge_adc == whole.charge_adc && joined.labels == whole.labels);
  for (std::uint32_t i = 0; i < whole.size(); ++i)
    ASSERT_EQ(std::set(whole.labels[i].begin(), whole.labels[i].end()).size(),
              whole.labels[i].size());
}

}  // namespace
}  // namespace driftlock::test
