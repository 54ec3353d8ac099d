// The daughters of a decay or a conversion. Decays are unpolarised, and fill phase space evenly.

#include "simulator/model.hpp"
#include "src/base/portable_math.hpp"
#include "src/core/particles/decay_modes.hpp"
#include "src/core/particles/particle_lists.hpp"
#include "src/core/species.hpp"

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

/// A particle's species, mass and momentum, in GeV.
struct Body {
  std::int32_t pdg;
  double mass;
  double x = 0, y = 0, z = 0;

  [[nodiscard]] double energy() const { return std::sqrt(mass * mass + x * x + y * y + z * z); }
};

Body at_rest(std::int32_t pdg) { return {pdg, species_of(pdg)->mass_gev}; }

Body body_of(std::int32_t pdg, const Kinematics& state) {
  const portable::SinCos azimuth = portable::sin_cos(state.phi_rad);
  return {pdg, species_of(pdg)->mass_gev, state.pt_gev * azimuth.cos, state.pt_gev * azimuth.sin,
          state.pt_gev * dz_ds_of(state.eta)};
}

/// Takes a body from the rest frame of `parent` to the frame in which that has its momentum.
void boost(Body& body, const Body& parent) {
  const double along = body.x * parent.x + body.y * parent.y + body.z * parent.z;
  const double share = (along / (parent.energy() + parent.mass) + body.energy()) / parent.mass;
  body.x += share * parent.x;
  body.y += share * parent.y;
  body.z += share * parent.z;
}

/// The momentum of either of two daughters, in their parent's rest frame.
double breakup_gev(double mass, double first, double second) {
  const double product = (mass - first - second) * (mass + first + second) *
                         (mass - first + second) * (mass + first - second);
  return std::sqrt(std::max(product, 0.0)) / (2 * mass);
}

/// Gives two daughters their momenta.
void split(const Body& parent, Body& first, Body& second, Random& random) {
  const double momentum = breakup_gev(parent.mass, first.mass, second.mass);
  const double cos_polar = 2 * random.uniform() - 1;
  const double transverse = momentum * std::sqrt(1 - cos_polar * cos_polar);
  const portable::SinCos azimuth = portable::sin_cos(2 * portable::kPi * random.uniform());
  first = {first.pdg, first.mass, transverse * azimuth.cos, transverse * azimuth.sin,
           momentum * cos_polar};
  second = {second.pdg, second.mass, -first.x, -first.y, -first.z};
  boost(first, parent);
  boost(second, parent);
}

/// The mass of the first two of three daughters.
double pair_mass(double mass, const std::vector<Body>& daughters, Random& random) {
  const double least = daughters[0].mass + daughters[1].mass;
  const double most = mass - daughters[2].mass;
  const auto weight = [&](double in_parent, double in_pair) {
    return breakup_gev(mass, in_parent, daughters[2].mass) *
           breakup_gev(in_pair, daughters[0].mass, daughters[1].mass);
  };
  for (;;) {
    const double pair = least + (most - least) * random.uniform();
    if (random.uniform() * weight(least, most) < weight(pair, pair)) return pair;
  }
}

/// The same for the two electrons of a Dalitz decay, by the formula of Kroll and Wada.
double dalitz_pair_mass(double mass, double electron_mass, Random& random) {
  const double least = 2 * electron_mass;
  for (;;) {
    const double pair = least * portable::pow(mass / least, random.uniform());
    const double room = 1 - pair * pair / (mass * mass);
    const double threshold = std::min(least * least / (pair * pair), 1.0);
    if (random.uniform() < room * room * room * (1 + threshold / 2) * std::sqrt(1 - threshold))
      return pair;
  }
}

const DecayMode& draw_mode(const std::vector<DecayMode>& modes, Random& random) {
  double total = 0;
  for (const DecayMode& mode : modes) total += mode.branching_ratio;
  double rank = total * random.uniform();
  for (const DecayMode& mode : modes) {
    rank -= mode.branching_ratio;
    if (rank < 0) return mode;
  }
  return modes.back();
}

std::vector<Body> decay(const Body& parent, Random& random) {
  std::vector<Body> daughters;
  for (const std::int32_t pdg : draw_mode(decays_of(parent.pdg)->modes, random).daughters) {
    if (pdg != 0) daughters.push_back(at_rest(parent.pdg < 0 ? antiparticle_of(pdg) : pdg));
  }
  if (daughters.size() == 1) return {{daughters[0].pdg, parent.mass, parent.x, parent.y, parent.z}};
  if (daughters.size() == 2) {
    split(parent, daughters[0], daughters[1], random);
    return daughters;
  }
  Body pair{0, daughters[2].pdg == kPhoton
                   ? dalitz_pair_mass(parent.mass, daughters[0].mass, random)
                   : pair_mass(parent.mass, daughters, random)};
  split(parent, pair, daughters[2], random);
  split(pair, daughters[0], daughters[1], random);
  return daughters;
}

/// The pair shares the photon's energy as Bethe and Heitler found for high energies. Each of the
/// two has a momentum of one electron mass across the photon's direction, unless one is very slow.
std::vector<Body> convert(const Body& photon, Random& random) {
  double share = random.uniform();
  while (random.uniform() > 1 - 4 * share * (1 - share) / 3) share = random.uniform();
  const double mass = at_rest(kPositron).mass;
  const double energy = photon.energy();
  const auto momentum_with = [&](double own_share) {
    const double kinetic = own_share * std::max(energy - 2 * mass, 0.0);
    return std::sqrt(kinetic * (kinetic + 2 * mass));
  };
  const double across = std::min(mass, momentum_with(std::min(share, 1 - share)) / 2);
  const portable::SinCos plane = portable::sin_cos(2 * portable::kPi * random.uniform());
  const double pt = std::sqrt(photon.x * photon.x + photon.y * photon.y);
  const auto lepton = [&](std::int32_t pdg, double momentum, double kick) -> Body {
    // Its components towards the photon's azimuth, and at right angles to that.
    const double along = std::sqrt(momentum * momentum - kick * kick);
    const double outward = (along * pt + kick * plane.cos * photon.z) / energy;
    const double sideways = kick * plane.sin;
    return {pdg, mass, (outward * photon.x - sideways * photon.y) / pt,
            (outward * photon.y + sideways * photon.x) / pt,
            (along * photon.z - kick * plane.cos * pt) / energy};
  };
  return {lepton(kPositron, momentum_with(share), across),
          lepton(-kPositron, momentum_with(1 - share), -across)};
}

}  // namespace

double proper_path_to_decay(const Particle& particle, std::uint32_t index, const SimSettings& sim) {
  const Decays* const decays = decays_of(particle.pdg);
  if (!sim.decays || decays == nullptr || particle.flight_cm > 0) return INFINITY;
  Random random(sim, Purpose::kLifetime, index);
  return -decays->decay_length_cm * portable::log(random.uniform());
}

std::vector<Particle> daughters_of(const Particle& parent, std::uint32_t index,
                                   const Kinematics& end, const SimSettings& sim) {
  Random random(sim, Purpose::kDaughters, index);
  const Body whole = body_of(parent.pdg, end);
  std::vector<Particle> daughters;
  for (const Body& body : parent.pdg == kPhoton ? convert(whole, random) : decay(whole, random)) {
    Particle daughter{.charge = species_of(body.pdg)->charge,
                      .vertex_z_cm = end.z_cm,
                      .collision_time_bin = parent.collision_time_bin,
                      .vertex_x_cm = end.x_cm,
                      .vertex_y_cm = end.y_cm,
                      .pdg = body.pdg,
                      .primary = 0,
                      .parent = static_cast<std::int32_t>(index),
                      .event = parent.event};
    set_momentum(daughter, body.x, body.y, body.z);
    daughter.pt_gev = std::max(daughter.pt_gev, kLeastPtGev);
    daughters.push_back(daughter);
  }
  return daughters;
}

}  // namespace driftlock::simulator
