#include "src/core/species.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

namespace driftlock {
namespace {

constexpr std::array<std::pair<std::int32_t, Species>, 22> kCharged{
    {{11, {-1, 0.000510999}},    {13, {-1, 0.105658}},       {15, {-1, 1.77686}},
     {kPion, {1, 0.13957}},      {kKaon, {1, 0.493677}},     {411, {1, 1.86966}},
     {431, {1, 1.96835}},        {521, {1, 5.27934}},        {541, {1, 6.27447}},
     {kProton, {1, 0.938272}},   {3112, {-1, 1.19745}},      {3222, {1, 1.18937}},
     {3312, {-1, 1.32171}},      {3334, {-1, 1.67245}},      {4122, {1, 2.28646}},
     {4232, {1, 2.46771}},       {5132, {-1, 5.797}},        {5332, {-1, 6.0452}},
     {1000010020, {1, 1.87561}}, {1000010030, {1, 2.80892}}, {1000020030, {2, 2.80839}},
     {1000020040, {2, 3.72738}}}};

constexpr std::array<std::pair<std::int32_t, double>, 8> kNeutralMassesGev{
    {{kNeutralPion, 0.1349768},
     {kLongKaon, 0.497611},
     {kShortKaon, 0.497611},
     {311, 0.497611},
     {2112, 0.939565},
     {kLambda, 1.115683},
     {3212, 1.192642},
     {3322, 1.31486}}};

/// Neutrinos, neutral bosons, and the usual candidates for dark matter.
constexpr std::array kNeutral{12, 14, 16,      18,      22,      23,      25,      39,     51,
                              52, 53, 1000012, 1000014, 1000016, 1000022, 1000039, 5000039};

constexpr double kAtomicMassGev = 0.931494;

/// A hadron's code ends in its two or three quarks, and then its spin.
bool is_neutral_hadron(std::int64_t code) {
  const std::array quarks{code / 1000 % 10, code / 100 % 10, code / 10 % 10};
  if (code >= 10000000 || quarks[1] == 0 || quarks[2] == 0 || std::ranges::max(quarks) > 6)
    return false;
  const auto thirds = [&](std::size_t i) { return quarks[i] % 2 == 0 ? 2 : -1; };
  return quarks[0] == 0 ? thirds(1) == thirds(2) : thirds(0) + thirds(1) + thirds(2) == 0;
}

std::optional<Species> species_of_particle(std::int64_t code) {
  for (const auto& [known, species] : kCharged) {
    if (known == code) return species;
  }
  for (const auto& [known, mass_gev] : kNeutralMassesGev) {
    if (known == code) return Species{0, mass_gev};
  }
  if (std::ranges::count(kNeutral, code) > 0 || is_neutral_hadron(code)) return Species{0, 0};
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
