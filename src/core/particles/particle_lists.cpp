#include "src/core/particles/particle_lists.hpp"

#include <driftlock/core/events.hpp>
#include "src/base/portable_math.hpp"

#include <cmath>
#include <unordered_map>
#include <vector>

namespace driftlock {
namespace {

/// Newton's method, as the maths library's last bit differs between machines.
double azimuth_of(double x, double y, double length) {
  double angle = std::fabs(x) > std::fabs(y) ? (x > 0 ? 0 : 2) : (y > 0 ? 1 : 3);
  angle *= portable::kPi / 2;
  for (int step = 0; step < 4; ++step) {
    const portable::SinCos guess = portable::sin_cos(angle);
    angle += (y * guess.cos - x * guess.sin) / length;
  }
  return angle < 0 ? angle + 2 * portable::kPi : angle;
}

}  // namespace

void set_momentum(Particle& particle, double px, double py, double pz) {
  const double pt = std::sqrt(px * px + py * py);
  particle.pt_gev = static_cast<float>(pt);
  if (!std::isfinite(particle.pt_gev) || !std::isfinite(pz * pz) || particle.pt_gev < kLeastPtGev)
    return;
  const double eta = portable::log((std::sqrt(pt * pt + pz * pz) + std::fabs(pz)) / pt);
  particle.eta = static_cast<float>(pz < 0 ? -eta : eta);
  particle.phi_rad = static_cast<float>(azimuth_of(px, py, pt));
}

std::size_t link_parents(Span<Particle> particles, std::size_t first, std::size_t end) {
  std::unordered_map<std::int32_t, std::int32_t> position_of;
  for (std::size_t i = first; i < end; ++i)
    position_of.emplace(particles[i].generator_id, static_cast<std::int32_t>(i));
  std::size_t orphans = 0;
  for (std::size_t i = first; i < end; ++i) {
    std::int32_t& parent = particles[i].parent;
    if (parent == Particle::kNone) continue;
    const auto found = position_of.find(parent);
    parent = found == position_of.end() ? Particle::kNone : found->second;
    if (parent == Particle::kNone) ++orphans;
  }
  return orphans;
}

std::optional<std::size_t> own_ancestor(ConstSpan<Particle> particles) {
  // For each particle, the first one whose line of ancestors has led to it.
  std::vector<std::int32_t> reached_from(particles.size(), Particle::kNone);
  for (std::int32_t first = 0; first < std::ssize(reached_from); ++first) {
    std::int32_t at = first;
    for (; at != Particle::kNone && reached_from[at] == Particle::kNone; at = particles[at].parent)
      reached_from[at] = first;
    if (at != Particle::kNone && reached_from[at] == first) return at;
  }
  return std::nullopt;
}

}  // namespace driftlock
