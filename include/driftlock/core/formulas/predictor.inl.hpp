// The predictor of docs/compression.md: step 3, prediction, and step 8, replay. Compression and
// decompression must agree on every bit of it for as long as files exist. So a change here, or in a
// formula that is called from here, needs a new kCompressedVersion. For the same reason it has a
// geometry of its own, which ignores the calibration. z counts from the chain's first cluster.

#ifndef DRIFTLOCK_FORMULAS_PREDICTOR
#define DRIFTLOCK_FORMULAS_PREDICTOR

#include <driftlock/core/formulas/helix.inl.hpp>
#include <driftlock/core/formulas/kalman.inl.hpp>
#include <driftlock/core/formulas/moments.inl.hpp>

DRIFTLOCK_BEGIN_FORMULAS

/// A pad row as the predictor sees it, with lengths in cm.
template <class Real>
struct ModelRow {
  Real x;
  Real pad_width;  ///< Negative on side C, where pads count against y.
  Real half_pads;
};

/// Whole numbers of 1/64 pad and of 1/64 time bin. Time counts from the chain's first cluster.
template <class Real>
struct PackedPosition {
  Real pad, time;
};

/// The drift in cm for one unit of packed time. As in O2's model, 250 cm take 512 time bins.
inline constexpr float kModelDriftPerUnit = 250.0F / 512 / kPositionUnits;

// The curvature code is O2's. It has 127 steps to either side of zero, which reach a q/pT of 20.
inline constexpr float kCurvatureCodeSteps = 127.0F;
inline constexpr float kCurvatureCodeMaxQ = 20.0F;  ///< In c/GeV.

// The model of the errors is ALICE's for every detector, as it only has to be the same both ways.
inline constexpr float kModelLengthCm = 249.725F;
// These lie in the gaps before the first and the second outer chamber.
inline constexpr float kModelFirstOuterXCm = 133.0F;
inline constexpr float kModelSecondOuterXCm = 170.0F;

// The start of a chain is chosen by us. Its first direction is a guess, which the limit keeps well
// within what transport can follow, and which the variances let the next clusters correct.
inline constexpr float kChainStartMaxSinPhi = 0.9F;
inline constexpr float kChainStartSinPhiVariance = 0.02F;
inline constexpr float kChainStartDzDsVariance = 1.0F;
inline constexpr float kChainStartQVariance = 1.0F;  ///< In (c/GeV)^2.

/// Step 2, chains: a track's q/pT as the whole number from 0 to 254 that its chain stores.
template <class Real>
DRIFTLOCK_FORMULA Real curvature_code(Real q_over_pt) {
  return round_down(
      clamped(q_over_pt * (kCurvatureCodeSteps / kCurvatureCodeMaxQ) + (kCurvatureCodeSteps + 0.5F),
              0.0F, 2 * kCurvatureCodeSteps));
}

/// A packed position in cm.
template <class Real>
DRIFTLOCK_FORMULA YZ<Real> model_position(const PackedPosition<Real>& packed,
                                          const ModelRow<Real>& row) {
  return {(packed.pad * (1.0F / kPositionUnits) - row.half_pads) * row.pad_width,
          packed.time * -kModelDriftPerUnit};
}

/// The value for the chamber at `x`.
template <class Real>
DRIFTLOCK_FORMULA Real by_chamber(Real x, float inner, float first_outer, float other_outer) {
  return choose(x < kModelFirstOuterXCm, Real(inner),
                choose(x < kModelSecondOuterXCm, Real(first_outer), other_outer));
}

/// A cluster's variances in cm^2. Each error is the sum of a constant in cm, a term for each cm of
/// drift, and a term in cm for the squared inclination. The coefficients are O2's, rounded.
template <class Real>
DRIFTLOCK_FORMULA YZ<Real> model_variance(const TrackStateOf<Real>& t) {
  const YZ<Real> angle = squared_inclination(t.sin_phi, t.dz_ds);
  const Real drift = absolute(kModelLengthCm - absolute(t.z));
  return {squared(by_chamber(t.x, 0.04175F, 0.08294F, 0.08675F) +
                  by_chamber(t.x, 1.876e-4F, 2.033e-4F, 2.107e-4F) * drift +
                  by_chamber(t.x, 0.05638F, 0.06815F, 0.13837F) * angle.y),
          squared(by_chamber(t.x, 0.05963F, 0.06126F, 0.06585F) +
                  by_chamber(t.x, 8.629e-5F, 7.239e-5F, 1.036e-4F) * drift +
                  by_chamber(t.x, 0.03618F, 0.03931F, 0.06076F) * angle.z)};
}

/// The state at a chain's first cluster. The track is taken to point away from the beam line.
template <class Real>
DRIFTLOCK_FORMULA TrackStateOf<Real> start_chain(Real pad_packed, Real code,
                                                 const ModelRow<Real>& row, float field) {
  const Real zero = 0.0F;
  const Real y = model_position({pad_packed, zero}, row).y;
  const Real q_over_pt = (code - kCurvatureCodeSteps) * (kCurvatureCodeMaxQ / kCurvatureCodeSteps);
  const Real sin_phi = clamped(y / row.x - 0.5F * field * q_over_pt * row.x, -kChainStartMaxSinPhi,
                               kChainStartMaxSinPhi);
  TrackStateOf<Real> t{.x = row.x,
                       .y = y,
                       .z = zero,
                       .sin_phi = sin_phi,
                       .dz_ds = zero,
                       .q_over_pt = q_over_pt,
                       .z_offset = zero,
                       .c_yy = zero,
                       .c_ys = zero,
                       .c_ss = kChainStartSinPhiVariance,
                       .c_yq = zero,
                       .c_sq = zero,
                       .c_qq = kChainStartQVariance,
                       .c_zz = zero,
                       .c_zt = zero,
                       .c_tt = kChainStartDzDsVariance,
                       .chi2 = zero};
  const YZ<Real> variance = model_variance(t);
  t.c_yy = variance.y;
  t.c_zz = variance.z;
  return t;
}

/// Moves on to `row`, which is `turn` (-1, 0 or +1) sectors further in azimuth. If that fails, the
/// chain ends before the cluster in that row.
template <class Real>
DRIFTLOCK_FORMULA MaskOf<Real> advance_chain(TrackStateOf<Real>& t, const ModelRow<Real>& row,
                                             Real turn, float field, MaskOf<Real> active,
                                             const DetectorShape& shape DRIFTLOCK_OR_ALICE) {
  const MaskOf<Real> turning = active && absolute(turn) > 0.0F;
  if (any(turning)) active = rotate_to_neighbour(t, turn, turning, shape) || (active && !turning);
  return transport_arc(t, row.x, field, active);
}

/// Where the state expects the cluster of `row`.
template <class Real>
DRIFTLOCK_FORMULA PackedPosition<Real> predict(const TrackStateOf<Real>& t,
                                               const ModelRow<Real>& row) {
  // Half the range of a packed time, so that the result always fits an integer.
  constexpr auto kReach = static_cast<float>(1 << 23);
  constexpr float kLeastPadLimit = 138;  // A prediction may lie beyond a shorter row's end.
  const Real pad = clamped(t.y / row.pad_width + row.half_pads, 0.0F,
                           greater(2.0F * row.half_pads, kLeastPadLimit));
  return {pack_position(pad),
          round_half_up(clamped(t.z * (-1.0F / kModelDriftPerUnit), -kReach, kReach))};
}

/// Corrects the state by a cluster's position. If that fails, the chain ends after that cluster.
template <class Real>
DRIFTLOCK_FORMULA MaskOf<Real> update_chain(TrackStateOf<Real>& t, const ModelRow<Real>& row,
                                            const PackedPosition<Real>& actual,
                                            MaskOf<Real> active) {
  const YZ<Real> hit = model_position(actual, row);
  return kalman_update(t, {hit.y - t.y, hit.z - t.z}, model_variance(t), active, active);
}

DRIFTLOCK_END_FORMULAS

#endif
