#include <driftlock/core/portable_math.hpp>
#include <driftlock/simulator/model.hpp>

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

constexpr double kSectorAngle = portable::kPi / 9;
/// The gas in which electrons may still reach a row, in local x.
constexpr double kInnerXCm = 83.5;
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

std::vector<Passage> fly(const Particle& particle, std::uint32_t index, const RunSettings& run) {
  const Helix helix(particle, run);
  std::vector<Passage> passages;
  for (auto step = static_cast<std::uint32_t>(kInnerXCm / Stretch::kStepCm);; ++step) {
    const double path = (step + 0.5) * Stretch::kStepCm;
    const std::uint32_t sector = sector_at(helix.azimuth(path), helix.z(path));
    const Vector3 point = helix.position(path, centre_angle(sector));
    if (std::fabs(helix.half_turn(path)) > portable::kPi / 2 || point.x > kOuterXCm ||
        std::fabs(point.z) > kPadPlaneZCm) {
      return passages;
    }
    const portable::SinCos direction = helix.direction(path, centre_angle(sector));
    if (point.x < kInnerXCm || direction.cos < 0 || std::fabs(direction.sin) > kMaxSinToX) continue;
    if (passages.empty() || passages.back().sector != sector ||
        passages.back().first_step + passages.back().steps != step) {
      passages.push_back({index, sector, step, 0});
    }
    ++passages.back().steps;
  }
}

Stretch trace(const Passage& passage, const Particle& particle, const RunSettings& run) {
  const Helix helix(particle, run);
  Stretch stretch{passage.particle, passage.first_step, {}};
  for (std::uint32_t i = 0; i <= passage.steps; ++i) {
    stretch.points.push_back(
        helix.position((passage.first_step + i) * Stretch::kStepCm, centre_angle(passage.sector)));
  }
  return stretch;
}

std::vector<RowCrossing> find_crossings(const Stretch& stretch, std::uint32_t sector,
                                        const Particle& particle, const RunSettings& run) {
  std::vector<RowCrossing> crossings;
  const float side = side_sign(sector);
  const int last_bin = run.last_time_bin == kTriggered ? kBinsAfterCollision : run.last_time_bin;
  const Vector3* to = &stretch.points[1];
  for (std::uint32_t row = 0; row < kRows; ++row) {
    const RowGeometry& geometry = row_geometry()[row];
    if (geometry.x_cm < stretch.points.front().x) continue;
    if (geometry.x_cm >= stretch.points.back().x) break;
    while (to->x <= geometry.x_cm) ++to;
    const Vector3& from = to[-1];
    const float dy_dx = (to->y - from.y) / (to->x - from.x);
    const float dz_dx = (to->z - from.z) / (to->x - from.x);
    const float y = from.y + (geometry.x_cm - from.x) * dy_dx;
    const float z = from.z + (geometry.x_cm - from.x) * dz_dx;
    const auto pads = static_cast<float>(geometry.pads);
    const float pad = side * y / geometry.pad_width_cm + (pads - 1) / 2;
    const float time_bin = particle.collision_time_bin +
                           (kPadPlaneZCm - side * z) / run.drift_per_bin + run.time_origin;
    if (pad < -0.5F || pad >= pads - 0.5F || time_bin < 0 ||
        time_bin > static_cast<float>(last_bin)) {
      continue;
    }
    crossings.push_back({{stretch.particle, static_cast<std::uint16_t>(sector),
                          static_cast<std::uint16_t>(row), pad, time_bin},
                         z,
                         dy_dx,
                         dz_dx});
  }
  return crossings;
}

}  // namespace driftlock::simulator
