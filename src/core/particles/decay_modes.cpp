#include "src/core/particles/decay_modes.hpp"

#include "src/core/species.hpp"

#include <cstdlib>
#include <map>

namespace driftlock {

const Decays* decays_of(std::int32_t pdg) {
  constexpr std::int32_t kAntimuon = -13;
  constexpr std::int32_t kElectronNeutrino = 12;
  constexpr std::int32_t kMuonNeutrino = 14;
  constexpr std::int32_t kNeutralKaon = 311;
  constexpr std::int32_t kNeutron = 2112;
  constexpr std::int32_t kSigmaMinus = 3112;
  constexpr std::int32_t kSigmaZero = 3212;
  constexpr std::int32_t kSigmaPlus = 3222;
  constexpr std::int32_t kXiMinus = 3312;
  constexpr std::int32_t kXiZero = 3322;
  constexpr std::int32_t kOmega = 3334;
  // The lifetimes and the branching ratios are the Particle Data Group's.
  // clang-format off
  static const std::map<std::int64_t, Decays> table{
      {kPion, {780.45, {{0.999877, {kAntimuon, kMuonNeutrino}},
                        {0.000123, {kPositron, kElectronNeutrino}}}}},
      {kNeutralPion, {2.53e-6, {{0.98823, {kPhoton, kPhoton}},
                                {0.01174, {kPositron, -kPositron, kPhoton}}}}},
      {kKaon, {371.1, {{0.6356, {kAntimuon, kMuonNeutrino}},
                       {0.2067, {kPion, kNeutralPion}},
                       {0.05583, {kPion, kPion, -kPion}},
                       {0.0507, {kNeutralPion, kPositron, kElectronNeutrino}},
                       {0.03352, {kNeutralPion, kAntimuon, kMuonNeutrino}},
                       {0.0176, {kPion, kNeutralPion, kNeutralPion}}}}},
      {kNeutralKaon, {0, {{0.5, {kShortKaon}}, {0.5, {kLongKaon}}}}},
      {kShortKaon, {2.6844, {{0.692, {kPion, -kPion}}, {0.3069, {kNeutralPion, kNeutralPion}}}}},
      {kLongKaon, {1534, {{0.20275, {-kPion, kPositron, kElectronNeutrino}},
                          {0.20275, {kPion, -kPositron, -kElectronNeutrino}},
                          {0.1352, {-kPion, kAntimuon, kMuonNeutrino}},
                          {0.1352, {kPion, -kAntimuon, -kMuonNeutrino}},
                          {0.1952, {kNeutralPion, kNeutralPion, kNeutralPion}},
                          {0.1254, {kPion, -kPion, kNeutralPion}}}}},
      {kLambda, {7.845, {{0.641, {kProton, -kPion}}, {0.359, {kNeutron, kNeutralPion}}}}},
      {kSigmaPlus, {2.404, {{0.5157, {kProton, kNeutralPion}}, {0.4831, {kNeutron, kPion}}}}},
      {kSigmaZero, {2.22e-9, {{1, {kLambda, kPhoton}}}}},
      {kSigmaMinus, {4.434, {{0.99848, {kNeutron, -kPion}}}}},
      {kXiZero, {8.71, {{0.99524, {kLambda, kNeutralPion}}}}},
      {kXiMinus, {4.91, {{0.99887, {kLambda, -kPion}}}}},
      {kOmega, {2.461, {{0.678, {kLambda, -kKaon}},
                        {0.236, {kXiZero, -kPion}},
                        {0.086, {kXiMinus, kNeutralPion}}}}}};
  // clang-format on
  const auto found = table.find(std::abs(std::int64_t{pdg}));
  return found == table.end() ? nullptr : &found->second;
}

bool has_daughters(std::int32_t pdg) { return pdg == kPhoton || decays_of(pdg) != nullptr; }

std::int32_t antiparticle_of(std::int32_t pdg) {
  const bool is_its_own =
      pdg == kPhoton || pdg == kNeutralPion || pdg == kShortKaon || pdg == kLongKaon;
  return is_its_own ? pdg : -pdg;
}

}  // namespace driftlock
