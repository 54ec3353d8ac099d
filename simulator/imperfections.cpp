// What calibration measures: the pads' gains, the dead pads, and the distortion.

#include <driftlock/core/formulas/distortion.hpp>
#include "simulator/model.hpp"
#include "src/base/portable_math.hpp"

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

void draw_pads(const SimSettings& sim, Calibration& calibration, const DetectorShape& shape) {
  const bool with_gains = sim.gain_spread > 0 && calibration.gain_code.empty();
  const bool with_dead = sim.dead_pads > 0 && calibration.dead.empty();
  if (!with_gains && !with_dead) return;
  for (std::uint32_t pad = 0; pad < shape.pads(); ++pad) {
    Random random(sim.seed, Purpose::kPad, pad);
    const float gain = std::clamp(1 + sim.gain_spread * gaussian()(random), 0.52F, 1.96F);
    if (with_gains) calibration.set_gain(pad, gain, shape);
    if (with_dead && random.uniform() < sim.dead_pads) calibration.set_dead(pad, shape);
  }
}

/// The shape of a space-charge distortion. Ions in the gas pull electrons towards the middle
/// radius, most of all from the inner wall, and the magnetic field turns part of that sideways. The
/// pull grows with the drift length, and varies around the beam.
Shift space_charge_at(const MapNode& node, double phase, const Detector& detector) {
  const double x = detector.first_node_x_cm + double{detector.node_step_x_cm} * node.x;
  const double y = x * (detector.tan_half_sector / 2) * (node.y - 0.5 * (kYNodes - 1));
  const double radius = std::sqrt(x * x + y * y);
  const double azimuth = detector.azimuth_of(node.sector) + y / radius;
  const double depth = static_cast<double>(node.drift) / (kDriftNodes - 1);

  // The profile is ALICE's, stretched to fit between the detector's walls.
  const DetectorShape alice;
  const double stretch = (detector.outer_wall_cm - detector.inner_wall_cm) /
                         (alice.outer_wall_cm - alice.inner_wall_cm);
  const double in_alice = alice.inner_wall_cm + (radius - detector.inner_wall_cm) / stretch;
  const double profile =
      portable::exp((85 - in_alice) / 35) - 0.6 * portable::exp((in_alice - 250) / 50);
  const double outward =
      -profile * depth * (2 - depth) * (1 + 0.3 * portable::sin_cos(2 * azimuth + phase).sin);
  const double sideways = -0.5 * outward;
  const double along_z =
      0.3 * detector.side_sign(node.sector) * portable::sin_cos(portable::kPi * depth).sin;
  return {static_cast<float>((outward * x - sideways * y) / radius),
          static_cast<float>((outward * y + sideways * x) / radius), static_cast<float>(along_z)};
}

HostArray<Shift> draw_distortion(const SimSettings& sim, const Detector& detector) {
  const double phase = 2 * portable::kPi * Random(sim.seed, Purpose::kDistortion, 0).uniform();
  HostArray<Shift> map(distortion_nodes(detector));
  float longest = 0;
  for (std::uint32_t i = 0; i < map.size(); ++i) {
    const Shift s = map[i] = space_charge_at(MapNode::at(i), phase, detector);
    longest = std::max(longest, std::sqrt(s.x * s.x + s.y * s.y + s.z * s.z));
  }
  const float scale = sim.distortion / longest;
  for (Shift& s : map) s = {scale * s.x, scale * s.y, scale * s.z};
  return map;
}

}  // namespace

Calibration draw_imperfections(const SimSettings& sim, Calibration given,
                               const Detector& detector) {
  draw_pads(sim, given, detector);
  if (sim.distortion > 0 && given.distortion.empty())
    given.distortion = draw_distortion(sim, detector);
  return given;
}

void distort(Stretch& stretch, std::uint32_t sector, ConstSpan<Shift> map,
             const DetectorShape& shape) {
  // The map goes from the measured place to the true one. It changes by a few hundredths of a cm
  // for each cm, so each step towards its inverse gains more than a digit.
  constexpr int kSteps = 4;
  if (map.empty()) return;
  for (Vector3& point : stretch.points) {
    const Vector3 origin = point;
    for (int step = 0; step < kSteps; ++step) {
      const Shift s =
          formulas::correction_at(map, sector, point.x, point.y,
                                  shape.drift_length_cm - shape.side_sign(sector) * point.z, shape);
      point = {origin.x - s.x, origin.y - s.y, origin.z - s.z};
    }
  }
}

}  // namespace driftlock::simulator
