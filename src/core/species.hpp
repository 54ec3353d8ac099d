#pragma once

#include <cstdint>
#include <optional>

namespace driftlock {

// In the Particle Data Group's numbering. An antiparticle has the opposite sign.
inline constexpr std::int32_t kPositron = -11;
inline constexpr std::int32_t kPion = 211;
inline constexpr std::int32_t kKaon = 321;
inline constexpr std::int32_t kProton = 2212;

struct Species {
  std::int32_t charge;
  double mass_gev;  ///< Left at 0 for a neutral one.
};

/// Knows nuclei, neutral hadrons, and the particles that event generators leave undecayed.
std::optional<Species> species_of(std::int32_t pdg);

}  // namespace driftlock
