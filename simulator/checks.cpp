// What a simulation refuses.

#include <driftlock/base/errors.hpp>
#include <driftlock/core/settings_text.hpp>
#include "simulator/model.hpp"
#include "src/core/species.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

void check_source(const SimSettings& sim) {
  const auto require = [](bool condition, const std::string& message) {
    if (!condition) throw InputError(message);
  };
  require(sim.pt_mean >= sim.pt_min,
          fmt::format("sim.ptMean is {}, below sim.ptMin, {}", sim.pt_mean, sim.pt_min));
  require(sim.pt_tail == 0 || sim.pt_tail >= 5, "sim.ptTail must be 0, or at least 5");
  require(sim.eta[0] <= sim.eta[1] && sim.phi[0] <= sim.phi[1] &&
              sim.multiplicity[0] <= sim.multiplicity[1],
          "sim.eta, sim.phi and sim.multiplicity must each give the lower number first");
  require(sim.species[0] + sim.species[1] <= 1, "the shares of sim.species add up to more than 1");
  require(sim.tracks == 0 || sim.multiplicity[0] == 0,
          "sim.tracks and sim.multiplicity both give the number of particles; set one to 0, or use "
          "--tracks");
  require(sim.full_flight || sim.secondaries == Floats3{},
          "sim.secondaries start off the beam line, so they need sim.fullFlight");
  require(sim.full_flight || !sim.decays,
          "the daughters of sim.decays start off the beam line, so they need sim.fullFlight");
}

}  // namespace

void check_given(ConstSpan<Particle> particles, const SimSettings& sim, const Detector& detector) {
  if (particles.size() != (sim.given_particles ? static_cast<std::size_t>(sim.tracks) : 0)) {
    throw InputError(
        fmt::format("sim.givenParticles is {} and sim.tracks {}, but {} particles are given",
                    sim.given_particles, sim.tracks, particles.size()));
  }
  validate(Truth{{particles.begin(), particles.end()}}, detector);
  for (const Particle& p : particles) {
    const auto refuse = [&](const char* fault) {
      throw InputError(fmt::format("particle {}: {}", &p - particles.data(), fault));
    };
    const std::optional<Species> species = species_of(p.pdg);
    if (!species || species->charge != p.charge)
      refuse("its PDG code is not that of a known species of its charge");
    if (p.charge == 0 && !sim.decays) refuse("it is neutral, so it needs sim.decays");
    if (!(std::fabs(p.eta) <= kMaxEta && std::fabs(p.phi_rad) < 100 && p.pt_gev >= kLeastPtGev &&
          std::isfinite(p.vertex_x_cm + p.vertex_y_cm + p.vertex_z_cm + p.collision_time_bin)))
      refuse("its vertex, time or momentum is out of range");
    if (!sim.full_flight && (p.vertex_x_cm != 0 || p.vertex_y_cm != 0))
      refuse("it starts off the beam line, so it needs sim.fullFlight");
  }
}

Settings checked(Settings settings) {
  validate(settings);
  const SimSettings& sim = settings.sim;
  check_source(sim);
  match_read_out(settings);
  int& last_bin = settings.run.last_time_bin;
  if (last_bin == kAutomaticLastTimeBin) {
    last_bin = std::min(static_cast<int>(sim.collision_span) + bins_after_collision(settings),
                        kMaxLastTimeBin);
  }
  if (sim.collision_span > static_cast<float>(last_bin)) {
    throw InputError(fmt::format(
        "sim.collisionSpan is {}, but must not exceed run.lastTimeBin, {} (0 means triggered)",
        sim.collision_span, last_bin));
  }
  return settings;
}

}  // namespace driftlock::simulator
