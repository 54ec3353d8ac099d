// Moving a track state, as docs/track-model.md writes it out under "Transport" and "Rotation into a
// neighbouring sector". Each function acts in the lanes where `active` holds, and returns in which
// it succeeded. In the other lanes the state is unchanged. A GPU thread is a single lane.

#ifndef DRIFTLOCK_FORMULAS_HELIX
#define DRIFTLOCK_FORMULAS_HELIX

#include <driftlock/core/formulas/math.inl.hpp>

DRIFTLOCK_BEGIN_FORMULAS

/// Transport divides by cos(phi), and fails if that is below this. It is O2's value.
inline constexpr float kMinCosPhi = 1e-4F;
/// A rotation fails if cos(phi) is below this in either frame. It is O2's value.
inline constexpr float kMinCosPhiInRotation = 0.01F;

/// A direction in the plane of x and y. phi is its angle to the x axis.
template <class Real>
struct Direction {
  Real sin_phi, cos_phi;
};

template <class Real>
DRIFTLOCK_FORMULA Direction<Real> direction_of(Real sin_phi) {
  return {sin_phi, square_root(greater(1.0F - sin_phi * sin_phi, 0.0F))};
}

template <class Real>
DRIFTLOCK_FORMULA Direction<Real> direction_of_chord(Real dx, Real dy) {
  const Real inverse_length = 1.0F / square_root(dx * dx + dy * dy);
  return {dy * inverse_length, dx * inverse_length};
}

/// One step along a helix. As in the names of the covariances, s stands for sin_phi, t for dz_ds
/// and q for q_over_pt.
template <class Real>
struct HelixStep {
  Real x, dy, sin_phi;       ///< The new x, the change of y, and the new sin_phi.
  Real path;                 ///< The length in the transverse plane. z changes by path * dz_ds.
  Real dy_ds, dy_dq, ds_dq;  ///< Derivatives of the new parameters by the old ones.
};

/// Applies a step to the parameters and the covariance. Without `may_shrink`, c_yy and c_zz keep at
/// least their values.
template <class Real>
DRIFTLOCK_FORMULA void take_step(TrackStateOf<Real>& t, const HelixStep<Real>& step,
                                 MaskOf<Real> ok, bool may_shrink) {
  const Real ys = t.c_ys + step.dy_ds * t.c_ss + step.dy_dq * t.c_sq;
  const Real yq = t.c_yq + step.dy_ds * t.c_sq + step.dy_dq * t.c_qq;
  const Real yy = t.c_yy + step.dy_ds * (t.c_ys + ys) + step.dy_dq * (t.c_yq + yq);
  const Real sq = t.c_sq + step.ds_dq * t.c_qq;
  const Real zt = t.c_zt + step.path * t.c_tt;
  const Real zz = t.c_zz + step.path * (t.c_zt + zt);

  t.x = choose(ok, step.x, t.x);
  t.y = choose(ok, t.y + step.dy, t.y);
  t.z = choose(ok, t.z + step.path * t.dz_ds, t.z);
  t.sin_phi = choose(ok, step.sin_phi, t.sin_phi);
  t.c_yy = choose(ok, may_shrink ? yy : greater(yy, t.c_yy), t.c_yy);
  t.c_ys = choose(ok, ys + step.ds_dq * yq, t.c_ys);
  t.c_ss = choose(ok, t.c_ss + step.ds_dq * (t.c_sq + sq), t.c_ss);
  t.c_yq = choose(ok, yq, t.c_yq);
  t.c_sq = choose(ok, sq, t.c_sq);
  t.c_zz = choose(ok, may_shrink ? zz : greater(zz, t.c_zz), t.c_zz);
  t.c_zt = choose(ok, zt, t.c_zt);
}

/// Transport to `x`, linearised about the direction `about`. It never lets c_yy or c_zz shrink.
template <class Real>
DRIFTLOCK_FORMULA MaskOf<Real> transport_linear(TrackStateOf<Real>& t, Same<Real> x,
                                                const Direction<Real>& about, float field,
                                                float max_sin_phi, MaskOf<Real> active) {
  const Real dx = x - t.x;
  const Real secant = 1.0F / about.cos_phi;
  HelixStep<Real> step;
  step.x = x;
  step.path = dx * secant;
  step.ds_dq = -field * dx;
  step.dy_ds = step.path * (secant * secant);
  step.dy_dq = 0.5F * step.dy_ds * step.ds_dq;
  step.sin_phi = t.sin_phi + step.ds_dq * t.q_over_pt;
  step.dy = step.path * about.sin_phi + (t.sin_phi - about.sin_phi) * step.dy_ds +
            t.q_over_pt * step.dy_dq;
  const MaskOf<Real> ok =
      active && about.cos_phi >= kMinCosPhi && absolute(step.sin_phi) <= max_sin_phi;
  take_step(t, step, ok, false);
  return ok;
}

/// Transport to `x` along the state's own circle.
template <class Real>
DRIFTLOCK_FORMULA MaskOf<Real> transport_arc(TrackStateOf<Real>& t, Same<Real> x, float field,
                                             MaskOf<Real> active) {
  const Real dx = x - t.x;
  HelixStep<Real> step;
  step.x = x;
  step.ds_dq = -field * dx;
  step.sin_phi = t.sin_phi + step.ds_dq * t.q_over_pt;
  const Real cos_from = direction_of(t.sin_phi).cos_phi;
  const Real cos_to = direction_of(step.sin_phi).cos_phi;
  const Real dx_per_cosines = dx / (cos_from + cos_to);
  // One plus the cosine of the angle through which the track turns.
  const Real g = 1.0F + t.sin_phi * step.sin_phi + cos_from * cos_to;
  const Real chord = dx_per_cosines * square_root(2.0F * g);
  step.path = chord * arc_over_chord(0.5F * field * t.q_over_pt * chord);
  step.dy = dx_per_cosines * (t.sin_phi + step.sin_phi);
  step.dy_ds = dx_per_cosines * g / (cos_from * cos_to);
  step.dy_dq = -field * squared(dx_per_cosines) * g / cos_to;
  const MaskOf<Real> ok = active && cos_from >= kMinCosPhi && cos_to >= kMinCosPhi &&
                          absolute(step.sin_phi) <= kMaxSinPhi;
  take_step(t, step, ok, true);
  return ok;
}

/// Turns the state into the frame of the next sector in azimuth (`turn` is +1) or of the previous
/// one (-1).
template <class Real>
DRIFTLOCK_FORMULA MaskOf<Real> rotate_to_neighbour(TrackStateOf<Real>& t, Same<Real> turn,
                                                   MaskOf<Real> active,
                                                   const DetectorShape& shape DRIFTLOCK_OR_ALICE) {
  const Real sin_turn = turn * shape.sin_sector;
  const Real cos_from = direction_of(t.sin_phi).cos_phi;
  const Real cos_to = cos_from * shape.cos_sector + t.sin_phi * sin_turn;
  const Real sin_to = t.sin_phi * shape.cos_sector - cos_from * sin_turn;
  const MaskOf<Real> ok = active && absolute(sin_to) <= kMaxSinPhi &&
                          cos_from >= kMinCosPhiInRotation && cos_to >= kMinCosPhiInRotation;

  const Real y_scale = cos_from / cos_to;
  const Real s_scale = cos_to / cos_from;
  const Real x = t.x * shape.cos_sector + t.y * sin_turn;
  t.y = choose(ok, t.y * shape.cos_sector - t.x * sin_turn, t.y);
  t.x = choose(ok, x, t.x);
  t.sin_phi = choose(ok, sin_to, t.sin_phi);
  t.c_yy = choose(ok, t.c_yy * squared(y_scale), t.c_yy);
  t.c_yq = choose(ok, t.c_yq * y_scale, t.c_yq);
  t.c_ss = choose(ok, t.c_ss * squared(s_scale), t.c_ss);
  t.c_sq = choose(ok, t.c_sq * s_scale, t.c_sq);
  return ok;
}

DRIFTLOCK_END_FORMULAS

#endif
