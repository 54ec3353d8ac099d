#include "src/io/particles/listed_families.hpp"

#include <driftlock/base/errors.hpp>
#include "src/core/particles/particle_lists.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace driftlock::io {

void ListedFamilies::add(const Particle& particle, std::size_t line) {
  if (particle.parent != Particle::kNone)
    daughters_.emplace(Key(particle.event, particle.parent), particle.at_vertex());
  if (particle.generator_id == Particle::kNone) return;
  const auto [first, is_new] = line_of_.emplace(Key(particle.event, particle.generator_id), line);
  if (is_new) return;
  throw InputError(fmt::format("line {} of the same event already has the id {}", first->second,
                               particle.generator_id));
}

void ListedFamilies::link(Events& events, const LineReader& lines) const {
  for (Particle& particle : events.particles) {
    if (particle.flight_cm > 0) continue;
    const auto [first, end] = daughters_.equal_range({particle.event, particle.generator_id});
    for (auto daughter = first; daughter != end; ++daughter) {
      const double x = double{daughter->second.x_cm} - particle.vertex_x_cm;
      const double y = double{daughter->second.y_cm} - particle.vertex_y_cm;
      const double z = double{daughter->second.z_cm} - particle.vertex_z_cm;
      const auto way_cm = static_cast<float>(std::sqrt(x * x + y * y + z * z));
      particle.flight_cm = std::max({particle.flight_cm, way_cm, kPromptFlightCm});
    }
  }
  for (std::size_t event = 0; event + 1 < events.start.size(); ++event)
    events.orphans += link_parents(events.particles, events.start[event], events.start[event + 1]);
  if (const std::optional<std::size_t> looped = own_ancestor(events.particles)) {
    const Particle& particle = events.particles[*looped];
    throw InputError(lines.place_of(line_of_.at({particle.event, particle.generator_id})) +
                     ": the particle descends from itself; one without a parent has -1 or a blank");
  }
}

}  // namespace driftlock::io
