#include <driftlock/core/species.hpp>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

namespace driftlock {
namespace {

constexpr std::array<std::pair<std::int32_t, Species>, 14> kCharged{{{11, {-1, 0.000510999}},
                                                                     {13, {-1, 0.105658}},
                                                                     {15, {-1, 1.77686}},
                                                                     {kPion, {1, 0.13957}},
                                                                     {kKaon, {1, 0.493677}},
                                                                     {kProton, {1, 0.938272}},
                                                                     {3112, {-1, 1.19745}},
                                                                     {3222, {1, 1.18937}},
                                                                     {3312, {-1, 1.32171}},
                                                                     {3334, {-1, 1.67245}},
                                                                     {1000010020, {1, 1.87561}},
                                                                     {1000010030, {1, 2.80892}},
                                                                     {1000020030, {2, 2.80839}},
                                                                     {1000020040, {2, 3.72738}}}};

constexpr std::array kNeutral{12, 14, 16, 22, 111, 130, 221, 310, 311, 2112, 3122, 3212, 3322};

constexpr double kAtomicMassGev = 0.931494;

std::optional<Species> species_of_particle(std::int64_t code) {
  for (const auto& [known, species] : kCharged) {
    if (known == code) return species;
  }
  if (std::find(kNeutral.begin(), kNeutral.end(), code) != kNeutral.end()) return Species{0, 0};
  // A nucleus is 10LZZZAAAI.
  const auto protons = static_cast<std::int32_t>(code / 10000 % 1000);
  const auto nucleons = static_cast<std::int32_t>(code / 10 % 1000);
  if (code / 100000000 != 10 || nucleons == 0 || protons > std::min(nucleons, 100))
    return std::nullopt;
  return Species{protons, kAtomicMassGev * nucleons};
}

}  // namespace

std::optional<Species> species_of(std::int32_t pdg) {
  std::optional<Species> species = species_of_particle(std::abs(std::int64_t{pdg}));
  if (species && pdg < 0) species->charge *= -1;
  return species;
}

}  // namespace driftlock
