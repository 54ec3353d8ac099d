#pragma once

#include <cstdint>
#include <optional>

namespace driftlock {

// In the Particle Data Group's numbering. An antiparticle has the opposite sign.
inline constexpr std::int32_t kPositron = -11;
inline constexpr std::int32_t kPhoton = 22;
inline constexpr std::int32_t kNeutralPion = 111;
inline constexpr std::int32_t kLongKaon = 130;
inline constexpr std::int32_t kPion = 211;
inline constexpr std::int32_t kShortKaon = 310;
inline constexpr std::int32_t kKaon = 321;
inline constexpr std::int32_t kProton = 2212;
inline constexpr std::int32_t kLambda = 3122;

struct Species {
  std::int32_t charge;
  double mass_gev;  ///< Left at 0 for a neutral one that has no part in our decays.
};

/// Knows nuclei, neutral hadrons, and the particles that event generators leave undecayed.
std::optional<Species> species_of(std::int32_t pdg);

}  // namespace driftlock
