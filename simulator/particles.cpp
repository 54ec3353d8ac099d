#include <driftlock/core/portable_math.hpp>
#include <driftlock/simulator/model.hpp>
#include <driftlock/simulator/random.hpp>

namespace driftlock::simulator {
namespace {

double uniform_in(Floats2 range, Random& random) {
  return range[0] + (double{range[1]} - range[0]) * random.uniform();
}

}  // namespace

HostArray<Particle> generate_particles(const Settings& settings) {
  const SimSettings& sim = settings.sim;
  HostArray<Particle> particles(sim.tracks);
  for (std::uint32_t i = 0; i < particles.size(); ++i) {
    Particle& particle = particles[i];
    Random collision(sim.seed, Purpose::kCollision, i % sim.collisions);
    particle.vertex_z_cm = sim.vertex_sigma * gaussian()(collision);
    particle.collision_time_bin = static_cast<float>(sim.collision_span * collision.uniform());

    Random random(sim.seed, Purpose::kParticle, i);
    particle.charge = random.uniform() < 0.5 ? -1 : 1;
    particle.pt_gev = sim.pt_min + (sim.pt_mean - sim.pt_min) * exponential()(random);
    particle.phi_rad = static_cast<float>(uniform_in(sim.phi, random) * (portable::kPi / 180));
    particle.eta = static_cast<float>(uniform_in(sim.eta, random));
    particle.rows_crossed = 0;
  }
  return particles;
}

}  // namespace driftlock::simulator
