// What calibration measures: the pads' gains, the dead pads, and the distortion.

#include <driftlock/core/formulas/distortion.hpp>
#include "simulator/model.hpp"
#include "src/base/portable_math.hpp"

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

void draw_pads(const SimSettings& sim, Calibration& calibration) {
  const bool with_gains = sim.gain_spread > 0 && calibration.gain_code.empty();
  const bool with_dead = sim.dead_pads > 0 && calibration.dead.empty();
  if (!with_gains && !with_dead) return;
  for (std::uint32_t pad = 0; pad < kPads; ++pad) {
    Random random(sim.seed, Purpose::kPad, pad);
    const float gain = std::clamp(1 + sim.gain_spread * gaussian()(random), 0.52F, 1.96F);
    if (with_gains) calibration.set_gain(pad, gain);
    if (with_dead && random.uniform() < sim.dead_pads) calibration.set_dead(pad);
  }
}

/// The shape of a space-charge distortion. Ions in the gas pull electrons towards the middle
/// radius, most of all from the inner wall, and the magnetic field turns part of that sideways. The
/// pull grows with the drift length, and varies around the beam.
Shift space_charge_at(const MapNode& node, double phase) {
  const double x = kFirstNodeXCm + double{kNodeStepXCm} * node.x;
  const double y = x * kNodeStepYPerX * (node.y - 0.5 * (kYNodes - 1));
  const double radius = std::sqrt(x * x + y * y);
  const double azimuth = (node.sector % kSectorsPerSide + 0.5) * portable::kPi / 9 + y / radius;
  const double depth = static_cast<double>(node.drift) / (kDriftNodes - 1);

  const double profile =
      portable::exp((85 - radius) / 35) - 0.6 * portable::exp((radius - 250) / 50);
  const double outward =
      -profile * depth * (2 - depth) * (1 + 0.3 * portable::sin_cos(2 * azimuth + phase).sin);
  const double sideways = -0.5 * outward;
  const double along_z =
      0.3 * side_sign(node.sector) * portable::sin_cos(portable::kPi * depth).sin;
  return {static_cast<float>((outward * x - sideways * y) / radius),
          static_cast<float>((outward * y + sideways * x) / radius), static_cast<float>(along_z)};
}

HostArray<Shift> draw_distortion(const SimSettings& sim) {
  const double phase = 2 * portable::kPi * Random(sim.seed, Purpose::kDistortion, 0).uniform();
  HostArray<Shift> map(kDistortionNodes);
  float longest = 0;
  for (std::uint32_t i = 0; i < map.size(); ++i) {
    const Shift s = map[i] = space_charge_at(MapNode::at(i), phase);
    longest = std::max(longest, std::sqrt(s.x * s.x + s.y * s.y + s.z * s.z));
  }
  const float scale = sim.distortion / longest;
  for (Shift& s : map) s = {scale * s.x, scale * s.y, scale * s.z};
  return map;
}

}  // namespace

Calibration draw_imperfections(const SimSettings& sim, Calibration given) {
  draw_pads(sim, given);
  if (sim.distortion > 0 && given.distortion.empty()) given.distortion = draw_distortion(sim);
  return given;
}

void distort(Stretch& stretch, std::uint32_t sector, ConstSpan<Shift> map) {
  // The map goes from the measured place to the true one. It changes by a few hundredths of a cm
  // for each cm, so each step towards its inverse gains more than a digit.
  constexpr int kSteps = 4;
  if (map.empty()) return;
  for (Vector3& point : stretch.points) {
    const Vector3 origin = point;
    for (int step = 0; step < kSteps; ++step) {
      const Shift s = formulas::correction_at(map, sector, point.x, point.y,
                                              kPadPlaneZCm - side_sign(sector) * point.z);
      point = {origin.x - s.x, origin.y - s.y, origin.z - s.z};
    }
  }
}

}  // namespace driftlock::simulator
