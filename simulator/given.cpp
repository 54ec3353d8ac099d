// Particles that come from outside.

#include <driftlock/base/errors.hpp>
#include <driftlock/simulator/simulator.hpp>
#include "simulator/model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

bool is_prompt(const Particle& particle) { return particle.collision_time_bin < 1; }

std::vector<Collision> collisions_for(const Events& events, const Settings& settings) {
  const std::size_t count = events.start.size() - 1;
  const bool is_triggered = settings.run.last_time_bin == kTriggered;
  SimSettings sim = settings.sim;
  const bool have_times =
      events.have_times || (sim.rate == 0 && !std::ranges::all_of(events.particles, is_prompt));
  if (!have_times && count > 1 && (is_triggered || sim.rate == 0)) {
    throw InputError(fmt::format(
        "its {} events have no times, so they need a continuous frame and sim.rate", count));
  }
  if (sim.rate == 0) sim.rate = 1;
  std::vector<Collision> collisions = poisson_collisions(sim, 0, INFINITY, count);
  for (Collision& collision : collisions) {
    if (have_times || count == 1) collision.time_bin = 0;
  }
  return collisions;
}

/// Returns whether the particle is ever in the detector, and lets it be followed there.
bool lead_in(Particle& particle, const RunSettings& run, const DetectorShape& shape) {
  const std::optional<double> path_cm = path_to_detector(particle, run, shape);
  // A neutral particle from outside would not decay, so it would leave no trace.
  if (!path_cm || (*path_cm > 0 && particle.charge == 0 && particle.flight_cm == 0)) return false;
  if (*path_cm > 0 && particle.flight_cm == 0)
    particle.flight_cm = static_cast<float>(*path_cm + kLongestFlightCm);
  return *path_cm == 0 || particle.flight_cm > *path_cm;
}

/// Points the particles at their parents' new positions, which are kNone for those left out.
void follow_parents(HostArray<Particle>& particles, const std::vector<std::int32_t>& position) {
  for (Particle& particle : particles) {
    if (particle.parent == Particle::kNone) continue;
    if (particle.parent < 0 || particle.parent >= std::ssize(position))
      throw InputError(fmt::format("there is no particle {} to be a parent", particle.parent));
    particle.parent = position[particle.parent];
  }
}

/// Frames of ALICE's were stored that end at bin 550 whatever their drift. A frame with nothing
/// beyond that bin is the same with either length.
bool ends_early(const Frame& frame) {
  const Settings& settings = frame.conditions.settings;
  if (settings.run.last_time_bin != kTriggered || !is_alice(settings.detector) ||
      bins_after_collision(settings) == kBinsAfterCollision)
    return false;
  return std::ranges::all_of(frame.truth->host().crossings,
                             [](const Crossing& c) { return c.time_bin <= kBinsAfterCollision; }) &&
         std::ranges::all_of(frame.digits->host().cell,
                             [](Cell cell) { return time_bin_of(cell) <= kBinsAfterCollision; });
}

}  // namespace

HostArray<Particle> place_events(Events events, Settings& settings) {
  const std::vector<Collision> collisions = collisions_for(events, settings);
  const Detector detector(settings.detector);
  const int drift_bins = bins_after_collision(settings);
  float latest = 0;
  std::int32_t kept = 0;
  std::vector<std::int32_t> position(events.particles.size(), Particle::kNone);
  for (std::size_t event = 0; event < collisions.size(); ++event) {
    for (std::uint32_t i = events.start[event]; i < events.start[event + 1]; ++i) {
      Particle particle = events.particles[i];
      particle.collision_time_bin += collisions[event].time_bin;
      if (!events.have_vertices) particle.vertex_z_cm += collisions[event].vertex_z_cm;
      if (!lead_in(particle, settings.run, detector)) continue;
      if (particle.event == Particle::kNone) particle.event = static_cast<std::int32_t>(event);
      position[i] = kept;
      events.particles[kept++] = particle;
      if (particle.collision_time_bin < static_cast<float>(-drift_bins)) {
        throw InputError(fmt::format("a collision at time bin {} is over before the frame starts",
                                     particle.collision_time_bin));
      }
      latest = std::max(latest, particle.collision_time_bin);
    }
  }
  events.particles.resize(kept);
  follow_parents(events.particles, position);

  int& last_bin = settings.run.last_time_bin;
  const int limit = last_bin == kAutomaticLastTimeBin ? kMaxLastTimeBin : last_bin;
  if (latest >= static_cast<float>(limit + 1)) {
    throw InputError(fmt::format(
        "its last collision is at time bin {:.0f}, but the frame {}; use fewer events, a higher "
        "sim.rate or a longer frame",
        latest, limit == kTriggered ? "is triggered" : fmt::format("ends at {}", limit)));
  }
  if (last_bin == kAutomaticLastTimeBin)
    last_bin = std::min(static_cast<int>(latest) + drift_bins, kMaxLastTimeBin);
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
  if (ends_early(frame)) given.last_triggered_bin = kBinsAfterCollision;
  const SimSettings& sim = frame.conditions.settings.sim;
  if (!sim.given_particles) return given;
  const HostArray<Particle>& all = frame.truth->host().particles;
  given.particles.assign(all.begin(),
                         all.begin() + std::min<std::ptrdiff_t>(sim.tracks, std::ssize(all)));
  // Where the simulator has made the daughters, it has also set their parent's flight.
  for (std::size_t i = given.particles.size(); i < all.size(); ++i) {
    if (const std::int32_t parent = all[i].parent;
        parent != Particle::kNone && parent < std::ssize(given.particles))
      given.particles[parent].flight_cm = 0;
  }
  return given;
}

}  // namespace driftlock::simulator
