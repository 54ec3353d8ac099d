// Flight without matter.

#include "simulator/model.hpp"
#include "src/base/portable_math.hpp"
#include "src/core/species.hpp"

#include <cmath>

namespace driftlock::simulator {
namespace {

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

double sector_angle(const DetectorShape& shape) {
  return portable::kPi / (shape.sectors_per_side / 2.0);
}

double centre_angle(std::uint32_t sector, const DetectorShape& shape) {
  return (shape.wedge_of(sector) + 0.5) * sector_angle(shape);
}

std::uint32_t sector_at(double azimuth, double z, const DetectorShape& shape) {
  const auto index = static_cast<int>(std::floor(azimuth / sector_angle(shape)));
  return shape.neighbour(z >= 0 ? 0 : shape.sectors_per_side,
                         index % static_cast<int>(shape.sectors_per_side));
}

/// Of transverse path.
double step_cm_of(const Layout& layout) { return layout.longest_step_cm() / 2; }

/// Beyond this local x no electron reaches a row.
double outer_x_cm_of(const Detector& detector) {
  constexpr double kReachCm = 1.5;
  const RowGeometry& last = detector.row[detector.rows - 1];
  return std::ceil(last.x_cm + last.pad_height_cm / 2 + kReachCm);
}

}  // namespace

std::vector<Passage> fly_helix(const Particle& particle, std::uint32_t index,
                               const RunSettings& run, const Layout& layout) {
  const double step_cm = step_cm_of(layout);
  const double outer_x_cm = outer_x_cm_of(layout);
  const Helix helix(particle, run);
  const double path_per_transverse =
      (portable::exp(particle.eta) + portable::exp(-particle.eta)) / 2;
  const double beta_gamma =
      particle.pt_gev * path_per_transverse / species_of(particle.pdg)->mass_gev;
  const Ioniser ioniser{particle.charge * particle.charge * relative_ionisation(beta_gamma),
                        path_per_transverse * step_cm, particle.collision_time_bin};
  std::vector<Passage> passages;
  for (auto step = static_cast<std::uint32_t>(layout.inner_wall_cm / step_cm);; ++step) {
    const double path = (step + 0.5) * step_cm;
    const std::uint32_t sector = sector_at(helix.azimuth(path), helix.z(path), layout);
    const double angle = centre_angle(sector, layout);
    const Vector3 point = helix.position(path, angle);
    if (std::fabs(helix.half_turn(path)) > portable::kPi / 2 || point.x > outer_x_cm)
      return passages;
    if (particle.flight_cm > 0 && path * path_per_transverse > particle.flight_cm) return passages;
    if (std::fabs(point.z) > layout.drift_length_cm) {
      if (particle.flight_cm > 0 && point.z * particle.eta < 0) continue;  // It is still to enter.
      return passages;
    }
    const portable::SinCos direction = helix.direction(path, angle);
    if (point.x < layout.inner_wall_cm || direction.cos < 0 ||
        std::fabs(direction.sin) > kMaxSinToX)
      continue;
    if (passages.empty() || passages.back().sector != sector ||
        passages.back().first_step + passages.back().steps != step) {
      passages.push_back({index, sector, step, 0, ioniser});
    }
    ++passages.back().steps;
  }
}

Stretch trace_helix(const Passage& passage, const Particle& particle, const RunSettings& run,
                    const Layout& layout) {
  const double step_cm = step_cm_of(layout);
  const double angle = centre_angle(passage.sector, layout);
  const Helix helix(particle, run);
  Stretch stretch{passage.particle, passage.first_step, {}, passage.ioniser};
  for (std::uint32_t i = 0; i <= passage.steps; ++i) {
    stretch.points.push_back(helix.position((passage.first_step + i) * step_cm, angle));
  }
  return stretch;
}

}  // namespace driftlock::simulator
