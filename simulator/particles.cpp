#include <driftlock/base/errors.hpp>
#include <driftlock/simulator/simulator.hpp>
#include "simulator/model.hpp"
#include "src/base/interruption.hpp"
#include "src/base/portable_math.hpp"
#include "src/core/species.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>

namespace driftlock::simulator {
namespace {

double uniform_in(Floats2 range, Random& random) {
  return range[0] + (double{range[1]} - range[0]) * random.uniform();
}

/// What is drawn for a collision, but for a Poisson time.
struct CollisionDraws {
  CollisionDraws(const SimSettings& sim, std::uint32_t index)
      : random(sim, Purpose::kCollision, index),
        vertex_z_cm(sim.vertex_sigma * gaussian()(random)),
        uniform_time_bin(static_cast<float>(sim.collision_span * random.uniform())) {}

  /// With a uniform centrality u, the density is the highest one times a power of u.
  std::uint32_t primaries(const SimSettings& sim) {
    const auto [mean, highest] = sim.multiplicity;
    const double density = highest * portable::pow(random.uniform(), highest / mean - 1);
    return poisson(density * (sim.eta[1] - sim.eta[0]), random);
  }

  Random random;
  float vertex_z_cm, uniform_time_bin;
};

std::vector<Collision> draw_collisions(const Settings& settings) {
  const SimSettings& sim = settings.sim;
  std::vector<Collision> collisions;
  if (sim.rate > 0 && settings.run.last_time_bin != kTriggered) {
    // Electrons of earlier collisions are still drifting when the frame starts. A fixed number of
    // particles is meant to be seen whole.
    const bool is_counted = sim.multiplicity[0] == 0;
    // ALICE's frames have the same collisions in any gas.
    const int drift_bins =
        is_alice(settings.detector) ? kBinsAfterCollision : bins_after_collision(settings);
    collisions = poisson_collisions(sim, is_counted ? 0 : -drift_bins,
                                    settings.run.last_time_bin - (is_counted ? drift_bins : 0));
    if (!is_counted || !collisions.empty()) return collisions;
  }
  for (int i = 0; i < (sim.rate > 0 ? 1 : sim.collisions); ++i) {
    const CollisionDraws draws(sim, i);
    collisions.push_back({draws.vertex_z_cm, sim.rate > 0 ? 0 : draws.uniform_time_bin});
  }
  return collisions;
}

/// Draws a hadron's species, and its transverse momentum.
class Hadrons {
 public:
  explicit Hadrons(const SimSettings& sim) : sim_(sim) {
    if (sim.pt_tail == 0) return;
    const double power = sim.pt_tail;
    // In units of the mean, which is 2 p0 / (n - 3).
    spectrum_.emplace(
        0, 40, [power](double pt) { return pt * portable::pow(1 + 2 * pt / (power - 3), -power); });
  }

  [[nodiscard]] std::int32_t species(Random& random) const {
    const double rank = random.uniform();
    if (rank < sim_.species[0]) return kKaon;
    return rank < sim_.species[0] + sim_.species[1] ? kProton : kPion;
  }

  /// Heavier species are faster, as in collective flow.
  [[nodiscard]] float pt_gev(std::int32_t species, Random& random) const {
    constexpr float kKaonFactor = 1.4F;
    constexpr float kProtonFactor = 1.8F;
    if (!spectrum_) return sim_.pt_min + (sim_.pt_mean - sim_.pt_min) * exponential()(random);
    const float of_pions = sim_.pt_mean / (1 + (kKaonFactor - 1) * sim_.species[0] +
                                           (kProtonFactor - 1) * sim_.species[1]);
    const float mean = of_pions * (species == kKaon     ? kKaonFactor
                                   : species == kProton ? kProtonFactor
                                                        : 1);
    const double below = spectrum_->cumulative(sim_.pt_min / mean);
    return std::max(sim_.pt_min,
                    mean * spectrum_->quantile(below + (1 - below) * random.uniform()));
  }

 private:
  const SimSettings& sim_;
  std::optional<Distribution> spectrum_;
};

void draw_momentum(Particle& particle, std::int32_t species, const Hadrons& hadrons,
                   const SimSettings& sim, Random& random) {
  particle.pt_gev = hadrons.pt_gev(species, random);
  particle.phi_rad = static_cast<float>(uniform_in(sim.phi, random) * (portable::kPi / 180));
  particle.eta = static_cast<float>(uniform_in(sim.eta, random));
}

void add_primary(const std::vector<Collision>& collisions, std::size_t index,
                 const Hadrons& hadrons, const SimSettings& sim, HostArray<Particle>& particles) {
  const Collision& collision = collisions[index];
  Random random(sim, Purpose::kParticle, particles.size());
  Random of_species(sim, Purpose::kParticle, particles.size(), 1);
  const std::int32_t species = hadrons.species(of_species);
  Particle particle{.vertex_z_cm = collision.vertex_z_cm, .collision_time_bin = collision.time_bin};
  particle.charge = random.uniform() < 0.5 ? -1 : 1;
  particle.pdg = particle.charge * species;
  draw_momentum(particle, species, hadrons, sim, random);
  if (sim.decays) particle.event = static_cast<std::int32_t>(index);
  append_particle(particles, particle);
}

/// Each particle's `event` is the index of its collision. This leaves out the collisions without a
/// particle, and numbers the others in the order of their times.
void number_events(const std::vector<Collision>& collisions, HostArray<Particle>& particles) {
  std::vector<std::int32_t> number(collisions.size(), Particle::kNone);
  std::vector<std::int32_t> order;
  for (const Particle& particle : particles) {
    if (std::exchange(number[particle.event], 0) != 0) order.push_back(particle.event);
  }
  std::ranges::sort(order, {}, [&](std::int32_t i) {
    return std::tuple(collisions[i].time_bin, collisions[i].vertex_z_cm, i);
  });
  for (std::int32_t rank = 0; rank < std::ssize(order); ++rank) number[order[rank]] = rank;
  for (Particle& particle : particles) particle.event = number[particle.event];
}

/// A kind of neutral primary, whose two species are equally common.
struct NeutralKind {
  std::array<std::int32_t, 2> species;
  std::int32_t spectrum_of;
};

constexpr std::array<NeutralKind, 3> kNeutralKinds{{{{kNeutralPion, kNeutralPion}, kPion},
                                                    {{kShortKaon, kLongKaon}, kKaon},
                                                    {{kLambda, -kLambda}, kProton}}};

/// A kind of secondary. It starts where an unseen neutral particle from the collision ends.
struct Kind {
  std::int32_t species;
  bool starts_in_gas;  ///< Or else between the beam pipe and the inner wall.
  float least_pt_gev, mean_pt_gev;
  float spread;  ///< Of azimuth and pseudorapidity around the neutral particle's.
  /// With `sim.decays`, only this share is made, as the daughters of real parents replace the rest.
  double share_with_decays;
};

/// From decays and nuclear interactions; from photon conversions; and knocked on in the gas.
constexpr std::array<Kind, 3> kKinds{{{kPion, false, 0.03F, 0.3F, 0.4F, 0.8},
                                      {kPositron, false, 0.005F, 0.12F, 0.02F, 0.3},
                                      {kPositron, true, 0.001F, 0.008F, 1, 1}}};

Floats2 radii_of(const Kind& kind, const DetectorShape& shape) {
  constexpr float kBeamPipeCm = 3;
  constexpr float kClearOfWallCm = 5;
  if (kind.starts_in_gas) return {shape.inner_wall_cm, shape.outer_wall_cm - kClearOfWallCm};
  return {std::min(kBeamPipeCm, shape.inner_wall_cm), shape.inner_wall_cm};
}

Particle secondary_of(const Particle& primary, const Kind& kind, const SimSettings& sim,
                      Random& random, const DetectorShape& shape) {
  const auto [least_cm, most_cm] = radii_of(kind, shape);
  // More are made near the beam, where the flux is higher.
  const double depth = random.uniform();
  const double radius = least_cm + (most_cm - least_cm) * depth * (1 + depth) / 2;
  const double phi = uniform_in(sim.phi, random) * (portable::kPi / 180);
  const double eta = uniform_in(sim.eta, random);
  const portable::SinCos direction = portable::sin_cos(phi);

  Particle particle{
      .collision_time_bin = primary.collision_time_bin, .primary = 0, .event = primary.event};
  particle.vertex_x_cm = static_cast<float>(radius * direction.cos);
  particle.vertex_y_cm = static_cast<float>(radius * direction.sin);
  particle.vertex_z_cm = static_cast<float>(
      primary.vertex_z_cm + radius * (portable::exp(eta) - portable::exp(-eta)) / 2);
  particle.charge = random.uniform() < 0.5 || &kind == &kKinds.back() ? -1 : 1;
  particle.pdg = particle.charge * kind.species;
  particle.pt_gev =
      kind.least_pt_gev + (kind.mean_pt_gev - kind.least_pt_gev) * exponential()(random);
  particle.phi_rad = static_cast<float>(phi + kind.spread * gaussian()(random));
  particle.eta = static_cast<float>(eta + kind.spread * gaussian()(random));
  return particle;
}

}  // namespace

void append_particle(HostArray<Particle>& particles, const Particle& particle) {
  if (particles.size() == kMaxParticles) {
    throw InputError(fmt::format("the frame would have more than {} particles", kMaxParticles));
  }
  particles.push_back(particle);
}

std::vector<Collision> poisson_collisions(const SimSettings& sim, double first_bin, double last_bin,
                                          std::size_t count) {
  const double mean_gap_bins = 1000 / (sim.rate * kMicrosecondsPerBin);
  Random gaps(sim, Purpose::kCollisionTimes, 0);
  std::vector<Collision> collisions;
  for (double time = first_bin; collisions.size() < count;) {
    time += mean_gap_bins * exponential()(gaps);
    if (time > last_bin) break;
    collisions.push_back(
        {CollisionDraws(sim, collisions.size()).vertex_z_cm, static_cast<float>(time)});
  }
  return collisions;
}

HostArray<Particle> generate_primaries(const Settings& settings) {
  const SimSettings& sim = settings.sim;
  const std::vector<Collision> collisions = draw_collisions(settings);
  const Hadrons hadrons(sim);
  HostArray<Particle> particles;
  for (int i = 0; i < sim.tracks; ++i)
    add_primary(collisions, i % collisions.size(), hadrons, sim, particles);
  for (std::uint32_t i = 0; sim.multiplicity[0] > 0 && i < collisions.size(); ++i) {
    checkpoint();
    for (std::uint32_t n = CollisionDraws(sim, i).primaries(sim); n > 0; --n)
      add_primary(collisions, i, hadrons, sim, particles);
  }
  if (sim.decays) number_events(collisions, particles);
  return particles;
}

void add_neutral_primaries(HostArray<Particle>& particles, const SimSettings& sim) {
  const Hadrons hadrons(sim);
  for (std::uint32_t i = 0, count = particles.size(); i < count; ++i) {
    checkpoint();
    Particle neutral = particles[i];
    neutral.charge = 0;
    Random random(sim, Purpose::kNeutrals, i);
    for (std::size_t k = 0; k < kNeutralKinds.size(); ++k) {
      for (std::uint32_t n = poisson(sim.neutrals[k], random); n > 0; --n) {
        neutral.pdg = kNeutralKinds[k].species[random.bits() % 2];
        draw_momentum(neutral, kNeutralKinds[k].spectrum_of, hadrons, sim, random);
        append_particle(particles, neutral);
      }
    }
  }
}

void add_secondaries(HostArray<Particle>& particles, const SimSettings& sim,
                     const DetectorShape& shape) {
  for (std::uint32_t i = 0, count = particles.size(); i < count; ++i) {
    checkpoint();
    const Particle primary = particles[i];
    if (primary.primary == 0 || primary.charge == 0) continue;
    Random random(sim, Purpose::kSecondaries, i);
    for (std::size_t k = 0; k < kKinds.size(); ++k) {
      const double mean = sim.secondaries[k] * (sim.decays ? kKinds[k].share_with_decays : 1);
      for (std::uint32_t n = poisson(mean, random); n > 0; --n) {
        const Particle secondary = secondary_of(primary, kKinds[k], sim, random, shape);
        if (std::fabs(secondary.vertex_z_cm) < shape.drift_length_cm)
          append_particle(particles, secondary);
      }
    }
  }
}

}  // namespace driftlock::simulator
