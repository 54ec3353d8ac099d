#include <driftlock/core/truth.hpp>

#include <driftlock/base/errors.hpp>
#include <driftlock/core/geometry.hpp>
#include "src/core/particles/particle_lists.hpp"

#include <fmt/core.h>

#include <cmath>

namespace driftlock {
namespace {

void check_lineage(const HostArray<Particle>& particles) {
  for (const Particle& particle : particles) {
    const auto refuse = [&](const std::string& fault) {
      throw InputError(fmt::format("particle {}: {}", &particle - particles.data(), fault));
    };
    if (particle.parent < Particle::kNone || particle.parent >= std::ssize(particles))
      refuse(fmt::format("its parent is {}, but there is no such particle", particle.parent));
    if (particle.event < Particle::kNone)
      refuse(fmt::format("its event is {}; it must be at least -1", particle.event));
  }
  if (const std::optional<std::size_t> looped = own_ancestor(particles))
    throw InputError(fmt::format("particle {}: it descends from itself", *looped));
}

}  // namespace

void validate(const Truth& truth, const DetectorShape& shape) {
  check_lineage(truth.particles);
  for (const Particle& particle : truth.particles) {
    if (!(std::isfinite(particle.flight_cm) && particle.flight_cm >= 0)) {
      throw InputError(
          fmt::format("particle {}: its flight is {}; it must be finite and not negative",
                      &particle - truth.particles.data(), particle.flight_cm));
    }
    if (std::isfinite(particle.pt_gev) && particle.pt_gev > 0) continue;
    throw InputError(fmt::format("particle {}: pT is {}; it must be finite and positive",
                                 &particle - truth.particles.data(), particle.pt_gev));
  }
  for (const Crossing& crossing : truth.crossings) {
    const auto refuse = [&](const std::string& fault) {
      throw InputError(fmt::format("crossing {}: {}", &crossing - truth.crossings.data(), fault));
    };
    if (crossing.particle >= truth.particles.size()) {
      refuse(fmt::format("there is no particle {}", crossing.particle));
    }
    if (crossing.sector >= shape.sectors() || crossing.row >= shape.rows) {
      refuse(fmt::format("there is no sector {}, row {}", crossing.sector, crossing.row));
    }
    if (!std::isfinite(crossing.pad) || !std::isfinite(crossing.time_bin)) {
      refuse("the position is not finite");
    }
  }
}

}  // namespace driftlock
