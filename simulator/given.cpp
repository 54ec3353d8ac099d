// Particles that come from outside.

#include <driftlock/core/errors.hpp>
#include <driftlock/simulator/model.hpp>
#include <driftlock/simulator/simulator.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

std::vector<Collision> collisions_for(const Events& events, const Settings& settings) {
  const std::size_t count = events.start.size() - 1;
  const bool is_triggered = settings.run.last_time_bin == kTriggered;
  SimSettings sim = settings.sim;
  if (!events.have_times && count > 1 && (is_triggered || sim.rate == 0)) {
    throw InputError(fmt::format(
        "its {} events have no times, so they need a continuous frame and sim.rate", count));
  }
  if (sim.rate == 0) sim.rate = 1;
  std::vector<Collision> collisions = poisson_collisions(sim, 0, INFINITY, count);
  if (count == 1) collisions[0].time_bin = 0;
  return collisions;
}

}  // namespace

HostArray<Particle> place_events(Events events, Settings& settings) {
  const std::vector<Collision> collisions = collisions_for(events, settings);
  float latest = 0;
  for (std::size_t event = 0; event < collisions.size(); ++event) {
    for (std::uint32_t i = events.start[event]; i < events.start[event + 1]; ++i) {
      Particle& particle = events.particles[i];
      if (!events.have_times) particle.collision_time_bin = collisions[event].time_bin;
      if (!events.have_vertices) particle.vertex_z_cm += collisions[event].vertex_z_cm;
      if (particle.collision_time_bin < -kBinsAfterCollision) {
        throw InputError(fmt::format("a collision at time bin {} is over before the frame starts",
                                     particle.collision_time_bin));
      }
      latest = std::max(latest, particle.collision_time_bin);
    }
  }

  int& last_bin = settings.run.last_time_bin;
  const int limit = last_bin == kAutomaticLastTimeBin ? kMaxLastTimeBin : last_bin;
  if (latest > static_cast<float>(limit)) {
    throw InputError(fmt::format(
        "its last collision is at time bin {:.0f}, but the frame {}; use fewer events, a higher "
        "sim.rate or a longer frame",
        latest, limit == kTriggered ? "is triggered" : fmt::format("ends at {}", limit)));
  }
  if (last_bin == kAutomaticLastTimeBin)
    last_bin = std::min(static_cast<int>(latest) + kBinsAfterCollision, kMaxLastTimeBin);
  settings.sim.given_particles = true;
  settings.sim.tracks = static_cast<int>(events.particles.size());
  settings.sim.multiplicity = {0, 0};
  settings.sim.collision_span = 0;
  return std::move(events.particles);
}

Given provenance_of(const Frame& frame) {
  // The results of reconstruction may record other conditions than the true ones.
  if (!frame.truth || !frame.digits)
    throw InputError("it lacks truth or digits, so it is no simulated frame");
  Given given{frame.conditions.calibration};
  const SimSettings& sim = frame.conditions.settings.sim;
  if (!sim.given_particles) return given;
  const HostArray<Particle>& all = frame.truth->host().particles;
  given.particles.assign(all.begin(),
                         all.begin() + std::min<std::ptrdiff_t>(sim.tracks, std::ssize(all)));
  return given;
}

}  // namespace driftlock::simulator
