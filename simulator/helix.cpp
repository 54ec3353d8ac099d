// Flight without matter.

#include "simulator/model.hpp"
#include "src/base/portable_math.hpp"
#include "src/core/species.hpp"

#include <cmath>

namespace driftlock::simulator {
namespace {

constexpr double kSectorAngle = portable::kPi / 9;
/// Of transverse path.
constexpr double kStepCm = 0.5;
/// Beyond this local x no electron reaches a row.
constexpr double kOuterXCm = 248;
/// Steeper stretches run along a row rather than across it, and are left out.
constexpr double kMaxSinToX = 0.95;

/// A particle's path. In the transverse plane it is a circle through the beam line, so after a path
/// s the particle has turned by twice the angle by which its azimuth has moved.
class Helix {
 public:
  Helix(const Particle& particle, const RunSettings& run)
      : phi_(particle.phi_rad),
        curvature_(-double{kCurvaturePerKg} * run.bz * particle.charge / particle.pt_gev),
        vertex_z_(particle.vertex_z_cm),
        dz_ds_((portable::exp(particle.eta) - portable::exp(-particle.eta)) / 2) {}

  [[nodiscard]] double half_turn(double path) const { return curvature_ * path / 2; }
  [[nodiscard]] double azimuth(double path) const { return phi_ + half_turn(path); }
  [[nodiscard]] double z(double path) const { return vertex_z_ + dz_ds_ * path; }

  [[nodiscard]] Vector3 position(double path, double frame_angle) const {
    const double half = half_turn(path);
    const double radius = half == 0 ? path : path * portable::sin_cos(half).sin / half;
    const portable::SinCos local = portable::sin_cos(azimuth(path) - frame_angle);
    return {static_cast<float>(radius * local.cos), static_cast<float>(radius * local.sin),
            static_cast<float>(z(path))};
  }
  [[nodiscard]] portable::SinCos direction(double path, double frame_angle) const {
    return portable::sin_cos(phi_ + curvature_ * path - frame_angle);
  }

 private:
  double phi_, curvature_, vertex_z_, dz_ds_;
};

double centre_angle(std::uint32_t sector) {
  return (sector % kSectorsPerSide + 0.5) * kSectorAngle;
}

std::uint32_t sector_at(double azimuth, double z) {
  const auto index = static_cast<int>(std::floor(azimuth / kSectorAngle));
  return neighbour_sector(z >= 0 ? 0 : kSectorsPerSide, index % static_cast<int>(kSectorsPerSide));
}

}  // namespace

std::vector<Passage> fly_helix(const Particle& particle, std::uint32_t index,
                               const RunSettings& run) {
  const Helix helix(particle, run);
  const double path_per_transverse =
      (portable::exp(particle.eta) + portable::exp(-particle.eta)) / 2;
  const double beta_gamma =
      particle.pt_gev * path_per_transverse / species_of(particle.pdg)->mass_gev;
  const Ioniser ioniser{particle.charge * particle.charge * relative_ionisation(beta_gamma),
                        path_per_transverse * kStepCm, particle.collision_time_bin};
  std::vector<Passage> passages;
  for (auto step = static_cast<std::uint32_t>(kInnerWallCm / kStepCm);; ++step) {
    const double path = (step + 0.5) * kStepCm;
    const std::uint32_t sector = sector_at(helix.azimuth(path), helix.z(path));
    const Vector3 point = helix.position(path, centre_angle(sector));
    if (std::fabs(helix.half_turn(path)) > portable::kPi / 2 || point.x > kOuterXCm)
      return passages;
    if (particle.flight_cm > 0 && path * path_per_transverse > particle.flight_cm) return passages;
    if (std::fabs(point.z) > kPadPlaneZCm) {
      if (particle.flight_cm > 0 && point.z * particle.eta < 0) continue;  // It is still to enter.
      return passages;
    }
    const portable::SinCos direction = helix.direction(path, centre_angle(sector));
    if (point.x < kInnerWallCm || direction.cos < 0 || std::fabs(direction.sin) > kMaxSinToX)
      continue;
    if (passages.empty() || passages.back().sector != sector ||
        passages.back().first_step + passages.back().steps != step) {
      passages.push_back({index, sector, step, 0, ioniser});
    }
    ++passages.back().steps;
  }
}

Stretch trace_helix(const Passage& passage, const Particle& particle, const RunSettings& run) {
  const Helix helix(particle, run);
  Stretch stretch{passage.particle, passage.first_step, {}, passage.ioniser};
  for (std::uint32_t i = 0; i <= passage.steps; ++i) {
    stretch.points.push_back(
        helix.position((passage.first_step + i) * kStepCm, centre_angle(passage.sector)));
  }
  return stretch;
}

}  // namespace driftlock::simulator
