#pragma once

// What the simulator and the readers of particles both need.

#include <driftlock/core/truth.hpp>

#include <optional>

namespace driftlock {

/// The flight of a particle that decays where it was made, as a flight of 0 means no decay.
inline constexpr float kPromptFlightCm = 1e-9F;

/// Sets the particle's momentum from its components in GeV/c.
void set_momentum(Particle& particle, double px, double py, double pz);

/// The particles from `first` to before `end` name their parents by `generator_id`. This gives them
/// the parents' positions instead, and returns how many have a parent that is not among them.
std::size_t link_parents(Span<Particle> particles, std::size_t first, std::size_t end);

/// The position of a particle that descends from itself, if there is one.
std::optional<std::size_t> own_ancestor(ConstSpan<Particle> particles);

}  // namespace driftlock
