#pragma once

// The cost of joining two ends in step 7 of docs/merging.md. It tells how likely it is that a
// particle left one leg and later entered the other. The numbers in the tolerances are our own, and
// are fitted to the loopers of simulated Pb-Pb collisions.

#include <driftlock/core/formulas/loopers.hpp>

namespace driftlock::formulas {

/// The slope of `b` as the side of `a` sees it. Mirrored z turns back at the electrode.
DRIFTLOCK_FORMULA float slope_seen_from(const LooperEnd& a, const LooperEnd& b) {
  return a.is_side_c == b.is_side_c ? b.dz_ds : -b.dz_ds;
}

/// The way of a particle that leaves one leg and enters another.
struct Spiral {
  float radius, dz_ds;  ///< The means of both ends.
  float whole_turns;
  float path;        ///< In the transverse plane.
  float inner_path;  ///< The part of that which lies within the inner wall.
  bool is_same_leg;  ///< Whether the two are pieces of one half turn.
};

inline constexpr float kFullTurnRad = 4 * kArcQuarterTurnRad;

/// The angle through which a particle turns from leaving at `a` until it enters at `b`, less whole
/// turns. It may be a little below 0, as two pieces of one leg may overlap.
DRIFTLOCK_FORMULA float turn_between(const LooperEnd& a, const LooperEnd& b) {
  constexpr float kOverlapRad = 0.3F;
  const float chord = square_root(squared(a.cos_phi + b.cos_phi) + squared(a.sin_phi + b.sin_phi));
  const float angle = chord * arc_over_chord(0.5F * chord);
  if ((a.sin_phi * b.cos_phi - a.cos_phi * b.sin_phi) * a.curvature >= 0) return angle;
  return angle <= kOverlapRad ? -angle : kFullTurnRad - angle;
}

DRIFTLOCK_HOST_DEVICE inline Spiral spiral_between(const LooperEnd& a, const LooperEnd& b,
                                                   const DetectorShape& shape DRIFTLOCK_OR_ALICE) {
  constexpr float kMostTurns = 4;
  constexpr float kFlatSlope2 = 0.001F;  // A flatter spiral's rise does not tell its turns.
  const float radius = 0.5F * (a.coil.radius + b.coil.radius);
  const float dz_ds = 0.5F * (a.dz_ds - slope_seen_from(a, b));
  const float turn = turn_between(a, b);
  // On one side the rise gives the nearest number of turns. Across the electrode it gives the
  // least number, as the particle may have spent any share of its way on either side.
  const bool across = a.is_side_c != b.is_side_c;
  const float risen = (b.z - a.z) * dz_ds / (squared(dz_ds) + kFlatSlope2) / radius;
  const float turns = ((across ? absolute(risen) : risen) - turn) / kFullTurnRad;
  const float whole_turns = clamped(round_down(turns + (across ? 0.8F : 0.5F)), 0.0F, kMostTurns);

  // How often the particle passes the point that is nearest to the beam line.
  float passes = whole_turns + (a.is_outer != 0 ? 0.0F : 1.0F);
  if (a.is_outer != b.is_outer) passes = whole_turns + (turn > 0.5F * kFullTurnRad ? 1.0F : 0.0F);
  const float distance = 0.5F * (a.coil.distance + b.coil.distance);
  const float sine = square_root(
      clamped((squared(shape.inner_wall_cm) - squared(distance - radius)) / (4 * distance * radius),
              0.0F, 1.0F));
  return {radius,
          dz_ds,
          whole_turns,
          (turn + kFullTurnRad * whole_turns) * radius,
          passes * 4 * radius * sine * arc_over_chord(sine),
          a.is_outer != b.is_outer && passes == 0};
}

/// What matter does to a particle on its way.
struct SpiralMatter {
  float angle2;  ///< The variance of the scattering angle.
  float loss;    ///< The share of the radius that is lost.
};

DRIFTLOCK_FORMULA SpiralMatter matter_on(const Spiral& s, float ionisation,
                                         const TrackingModel& model) {
  // For each cm of gas, in GeV^2 and in GeV, and how many times as much the inner detectors do.
  constexpr float kScattering = 3e-9F, kInnerScattering = 140;
  constexpr float kLoss = 2.5e-6F, kInnerLoss = 33;
  const float q = 1.0F / (absolute(model.field) * s.radius);
  const float path = absolute(s.path);
  return {model.run.material * kScattering * (path + kInnerScattering * s.inner_path) * squared(q) /
              square_root(1.0F + squared(s.dz_ds)),
          model.run.material * kLoss * (path + kInnerLoss * s.inner_path) * q * ionisation};
}

/// The chi-square of several differences, and the product of their variances.
struct Mismatch {
  float chi2 = 0, volume2 = 1;

  DRIFTLOCK_HOST_DEVICE void add(float difference, float variance) {
    chi2 += squared(difference) / variance;
    volume2 *= variance;
  }
};

/// Holds the slopes, the radii, the centres and the z of two ends against the way between them.
DRIFTLOCK_HOST_DEVICE inline Mismatch mismatch_of(const LooperEnd& a, const LooperEnd& b,
                                                  const Spiral& s, const TrackingModel& model) {
  constexpr float kFitFactor = 3;  // A leg is fitted as a pion that flies outward, which few are.
  const bool across = a.is_side_c != b.is_side_c;
  const auto [angle2, loss] = matter_on(s, 0.5F * (a.ionisation + b.ionisation), model);
  const float slope2 = squared(s.dz_ds);
  const float angle = kFitFactor * (a.angle_variance + b.angle_variance) + angle2 * (1.0F + slope2);
  const float slope =
      kFitFactor * (a.slope_variance + b.slope_variance) + angle2 * squared(1.0F + slope2) + 1e-5F;
  const float radius = kFitFactor * (a.radius_variance + b.radius_variance) + angle2 * slope2 +
                       squared(0.35F * loss) + 4e-4F * (1.0F + s.whole_turns);
  Mismatch m;
  m.add(a.dz_ds + slope_seen_from(a, b), slope);

  // The earlier end is the one nearer to the electrode or, where that tells little, the stiffer.
  const float shrinkage = a.coil.radius - b.coil.radius;
  const bool a_is_earlier = (across ? 0.0F : a.z - b.z) < shrinkage;
  m.add((a_is_earlier ? shrinkage : -shrinkage) / s.radius - lesser(loss, 0.6F), radius);

  // A loss in the inner detectors draws the centre towards the beam line.
  const float drawn =
      s.inner_path > 0 ? 0.75F * shrinkage / (a.coil.distance + b.coil.distance) : 0.0F;
  const float centre = 0.45F * squared(s.radius) * angle + squared(0.4F * shrinkage) + 0.16F;
  m.add(a.centre_x - b.centre_x - drawn * (a.centre_x + b.centre_x), centre);
  m.add(a.centre_y - b.centre_y - drawn * (a.centre_y + b.centre_y), centre);

  const float rise = s.dz_ds * s.path;
  const float z = 0.1F * squared(s.path) * (slope + slope2 * radius) +
                  0.5F * slope2 * squared(s.radius) * angle + 0.4F;
  // Across the electrode the particle must head for it, and may cross it anywhere on its way.
  m.add(across ? greater(absolute(b.z - a.z) + rise, 0.0F) : b.z - a.z - rise, z);
  // So z tells less there, and few loopers cross at all.
  if (across) m.volume2 *= 250.0F * (1.0F + 0.2F * squared(rise) / z);
  return m;
}

/// A cost above every limit that the settings allow.
inline constexpr float kNoTurn = 1e30F;

/// Twice the logarithm of the odds that two ends fit so well by chance, up to a constant. Wide
/// tolerances raise it, as they let in more strangers. So does a large radius, as the large circles
/// crowd around the beam line.
DRIFTLOCK_HOST_DEVICE inline float turn_cost(const LooperEnd& a, const LooperEnd& b,
                                             const MergingModel& model) {
  constexpr float kUsualRadiusCm = 90;
  const Spiral s = spiral_between(a, b, model.tracking.shape);
  const Mismatch m = mismatch_of(a, b, s, model.tracking);
  if (!(m.chi2 < model.merge.looper_chi2)) return kNoTurn;
  // Scattering has long tails, so the chi-square counts as in Student's distribution.
  return logarithm(clamped(m.volume2 * squared(squared(s.radius / kUsualRadiusCm)), 1e-15F, 1e7F)) +
         16.0F * logarithm(1.0F + 0.1F * m.chi2);
}

}  // namespace driftlock::formulas
