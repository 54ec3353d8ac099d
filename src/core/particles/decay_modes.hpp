#pragma once

// How the species that the simulator lets decay do so.

#include <array>
#include <cstdint>
#include <vector>

namespace driftlock {

struct DecayMode {
  double branching_ratio;
  /// PDG codes, and 0 where there are fewer than three. They are those of the particle's decay, so
  /// an antiparticle's are their antiparticles.
  std::array<std::int32_t, 3> daughters;
};

struct Decays {
  /// The mean life times the speed of light.
  double decay_length_cm;
  /// The main ones, whose ratios add up to a little less than 1.
  std::vector<DecayMode> modes;
};

/// Null for a species that is taken to be stable.
const Decays* decays_of(std::int32_t pdg);

/// Whether the species decays, or converts as a photon does.
bool has_daughters(std::int32_t pdg);

std::int32_t antiparticle_of(std::int32_t pdg);

}  // namespace driftlock
