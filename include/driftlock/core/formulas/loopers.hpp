#pragma once

// The formulas of step 6 of docs/merging.md, loopers. They tell whether the ends of two legs run
// into each other along one helix.

#include <driftlock/core/formulas/helix.inl.hpp>
#include <driftlock/core/formulas/hits.inl.hpp>
#include <driftlock/core/merging_model.hpp>

namespace driftlock::formulas {

/// A leg's end in the detector's frame, with mirrored z along the whole frame. Its direction, slope
/// and curvature are those of a particle that leaves the leg there.
struct LooseEnd {
  float x, y, z;
  float cos_phi, sin_phi, dz_ds, curvature;
  float centre_x, centre_y;  ///< Not finite for a straight track.
};

DRIFTLOCK_HOST_DEVICE inline LooseEnd loose_end(const LegFit& fit, bool outer, float field) {
  const TrackState& t = outer ? fit.outer : fit.inner;
  // Sector 0 is centred on 10 degrees, and the loop turns that by 20 degrees for each sector.
  constexpr float kCosFirstSector = 0.984807753F;
  constexpr float kSinFirstSector = 0.173648178F;
  float cos_frame = kCosFirstSector;
  float sin_frame = kSinFirstSector;
  for (std::uint32_t n = (outer ? fit.outer_sector : fit.inner_sector) % kSectorsPerSide; n > 0;
       --n) {
    const float turned = cos_frame * kCosSectorAngle - sin_frame * kSinSectorAngle;
    sin_frame = sin_frame * kCosSectorAngle + cos_frame * kSinSectorAngle;
    cos_frame = turned;
  }
  const float sign = outer ? 1 : -1;
  const float cos_phi = direction_of(t.sin_phi).cos_phi;
  LooseEnd end{t.x * cos_frame - t.y * sin_frame,
               t.x * sin_frame + t.y * cos_frame,
               frame_z(t),
               sign * (cos_phi * cos_frame - t.sin_phi * sin_frame),
               sign * (cos_phi * sin_frame + t.sin_phi * cos_frame),
               sign * t.dz_ds,
               sign * -field * t.q_over_pt,
               0,
               0};
  end.centre_x = end.x - end.sin_phi / end.curvature;
  end.centre_y = end.y + end.cos_phi / end.curvature;
  return end;
}

/// The length of the shorter arc between two ends, in the transverse plane, at their mean
/// curvature.
DRIFTLOCK_FORMULA float arc_between(const LooseEnd& a, const LooseEnd& b) {
  const float chord = square_root(squared(b.x - a.x) + squared(b.y - a.y));
  // The argument is half the chord, times half the sum of the curvatures.
  return chord * arc_over_chord(0.25F * (absolute(a.curvature) + absolute(b.curvature)) * chord);
}

/// The part of `turn_chi2` that tells whether two ends lie on one circle, in opposite senses.
DRIFTLOCK_FORMULA float circle_chi2(const LooseEnd& a, const LooseEnd& b) {
  constexpr float kCentreToleranceCm2 = 9;      // Our choice. O2's looper matching has 4.
  constexpr float kCurvatureTolerance = 0.04F;  // Relative. It is O2's value.
  const float curvature = 0.5F * (absolute(a.curvature) + absolute(b.curvature));
  return (squared(a.centre_x - b.centre_x) + squared(a.centre_y - b.centre_y)) *
             (1.0F / kCentreToleranceCm2) +
         squared((a.curvature + b.curvature) / (kCurvatureTolerance * curvature));
}

/// The mismatch of two ends of curved legs, as a sum of squared differences over squared
/// tolerances. It is 0 if one helix leads from `a` to `b`.
DRIFTLOCK_HOST_DEVICE inline float turn_chi2(const LooseEnd& a, const LooseEnd& b) {
  constexpr float kFullTurn = 6.28318531F;  // 2 pi.
  constexpr float kSlopeTolerance = 0.03F;  // O2's value.
  // The tolerance of z is our choice. It grows with the path and the rise, in quadrature.
  constexpr float kTurnToleranceCm2 = 1;
  constexpr float kTurnPathShare = 0.01F;
  constexpr float kTurnRiseShare = 0.03F;

  const float curvature = 0.5F * (absolute(a.curvature) + absolute(b.curvature));
  // Ends that face each other are joined by the shorter arc, and any others by the longer one.
  const bool is_ahead =
      (b.x - a.x) * (a.cos_phi - b.cos_phi) + (b.y - a.y) * (a.sin_phi - b.sin_phi) >= 0;
  const float path = is_ahead ? arc_between(a, b) : kFullTurn / curvature - arc_between(a, b);
  const float rise = 0.5F * (a.dz_ds - b.dz_ds) * path;
  return circle_chi2(a, b) + squared((a.dz_ds + b.dz_ds) / kSlopeTolerance) +
         squared(b.z - a.z - rise) /
             (kTurnToleranceCm2 + squared(kTurnPathShare * path) + squared(kTurnRiseShare * rise));
}

/// Twice a leg's mean z. A looper's legs are numbered by rising height, away from the electrode.
DRIFTLOCK_FORMULA float leg_height(const LegFit& fit) {
  return frame_z(fit.inner) + frame_z(fit.outer);
}

}  // namespace driftlock::formulas
