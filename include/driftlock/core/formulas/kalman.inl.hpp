// The Kalman update, as docs/track-model.md writes it out. y and z are separate measurements, and
// each acts on its own block of the covariance.

#ifndef DRIFTLOCK_FORMULAS_KALMAN
#define DRIFTLOCK_FORMULAS_KALMAN

#include <driftlock/core/formulas/math.inl.hpp>

DRIFTLOCK_BEGIN_FORMULAS

/// An update divides by the sum of the track's and the hit's variance, and fails if that is below
/// this. It is O2's value.
inline constexpr float kMinUpdateVarianceCm2 = 1e-8F;
/// The error models count a steeper track as if it had this |sin(phi)|. It is O2's value.
inline constexpr float kMaxSinPhiInErrors = 0.95F;

/// Moves the state towards a hit, given the hit's residual and variance, in the lanes where
/// `active` holds. Covariance and chi2 change only where `full` holds too. Returns the lanes in
/// which it succeeded. In the others the state is unchanged.
template <class Real>
DRIFTLOCK_FORMULA MaskOf<Real> kalman_update(TrackStateOf<Real>& t, const YZ<Real>& residual,
                                             const YZ<Real>& variance, MaskOf<Real> active,
                                             MaskOf<Real> full) {
  const Real total_y = t.c_yy + variance.y;
  const Real total_z = t.c_zz + variance.z;
  const Real weight_y = 1.0F / total_y;
  const Real weight_z = 1.0F / total_z;
  const Real gain_y = t.c_yy * weight_y;
  const Real gain_s = t.c_ys * weight_y;
  const Real gain_q = t.c_yq * weight_y;
  const Real gain_z = t.c_zz * weight_z;
  const Real gain_t = t.c_zt * weight_z;
  const Real sin_phi = t.sin_phi + gain_s * residual.y;
  const MaskOf<Real> ok = active && total_y >= kMinUpdateVarianceCm2 &&
                          total_z >= kMinUpdateVarianceCm2 &&
                          absolute(sin_phi) < kMaxSinPhiInSearch;

  t.y = choose(ok, t.y + gain_y * residual.y, t.y);
  t.sin_phi = choose(ok, sin_phi, t.sin_phi);
  t.q_over_pt = choose(ok, t.q_over_pt + gain_q * residual.y, t.q_over_pt);
  t.z = choose(ok, t.z + gain_z * residual.z, t.z);
  t.dz_ds = choose(ok, t.dz_ds + gain_t * residual.z, t.dz_ds);

  // Each line reads only entries that the lines before it have not changed.
  const MaskOf<Real> all = ok && full;
  t.c_qq = choose(all, t.c_qq - gain_q * t.c_yq, t.c_qq);
  t.c_sq = choose(all, t.c_sq - gain_q * t.c_ys, t.c_sq);
  t.c_ss = choose(all, t.c_ss - gain_s * t.c_ys, t.c_ss);
  t.c_yq = choose(all, t.c_yq - gain_q * t.c_yy, t.c_yq);
  t.c_ys = choose(all, t.c_ys - gain_s * t.c_yy, t.c_ys);
  t.c_yy = choose(all, t.c_yy - gain_y * t.c_yy, t.c_yy);
  t.c_tt = choose(all, t.c_tt - gain_t * t.c_zt, t.c_tt);
  t.c_zt = choose(all, t.c_zt - gain_t * t.c_zz, t.c_zt);
  t.c_zz = choose(all, t.c_zz - gain_z * t.c_zz, t.c_zz);
  t.chi2 = choose(all, t.chi2 + (squared(residual.y) * weight_y + squared(residual.z) * weight_z),
                  t.chi2);
  return ok;
}

/// The squared tangents of a track's angles to the x axis, in y and in z, as the error models use
/// them.
template <class Real>
DRIFTLOCK_FORMULA YZ<Real> squared_inclination(Real sin_phi, Real dz_ds) {
  const Real sin2 = lesser(sin_phi * sin_phi, kMaxSinPhiInErrors * kMaxSinPhiInErrors);
  const Real secant2 = 1.0F / (1.0F - sin2);
  return {sin2 * secant2, dz_ds * dz_ds * secant2};
}

DRIFTLOCK_END_FORMULAS

#endif
