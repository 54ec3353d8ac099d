// The track model of the compressed format. Encoder and decoder must agree on every bit of it, for
// as long as files exist: changing it, or a formula that it calls, needs a new kCompressedVersion.
// It has its own geometry, which ignores calibration. z counts from the chain's first cluster.

template <class Real>
struct ModelRow {
  Real x;
  Real pad_width;  ///< Negative on side C, where pads count against y.
  Real half_pads;
};

/// Whole numbers of 1/64 pad and time bin. Time counts from the chain's first cluster.
template <class Real>
struct PackedPosition {
  Real pad, time;
};

inline constexpr float kModelDriftPerUnit = 250.0F / 512 / kPositionUnits;

template <class Real>
DRIFTLOCK_FORMULA Real curvature_code(Real q_over_pt) {
  return round_down(clamped(q_over_pt * (127.0F / 20) + 127.5F, 0.0F, 254.0F));
}

template <class Real>
DRIFTLOCK_FORMULA YZ<Real> model_position(const PackedPosition<Real>& packed,
                                          const ModelRow<Real>& row) {
  return {(packed.pad * (1.0F / kPositionUnits) - row.half_pads) * row.pad_width,
          packed.time * -kModelDriftPerUnit};
}

/// The value for the chamber at `x`.
template <class Real>
DRIFTLOCK_FORMULA Real by_chamber(Real x, float inner, float first_outer, float other_outer) {
  return choose(x < 133.0F, Real(inner), choose(x < 170.0F, Real(first_outer), other_outer));
}

template <class Real>
DRIFTLOCK_FORMULA YZ<Real> model_variance(const TrackStateOf<Real>& t) {
  const YZ<Real> angle = squared_inclination(t.sin_phi, t.dz_ds);
  const Real drift = absolute(kActiveLengthCm - absolute(t.z));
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
  const Real q_over_pt = (code - 127.0F) * (20.0F / 127);
  const Real sin_phi = clamped(y / row.x - 0.5F * field * q_over_pt * row.x, -0.9F, 0.9F);
  TrackStateOf<Real> t{row.x, y,    zero, sin_phi, zero, q_over_pt, zero, zero, zero,
                       0.02F, zero, zero, 1.0F,    zero, zero,      1.0F, zero};
  const YZ<Real> variance = model_variance(t);
  t.c_yy = variance.y;
  t.c_zz = variance.z;
  return t;
}

/// Moves on to `row`, which is `turn` (-1, 0 or +1) sectors further in azimuth.
template <class Real>
DRIFTLOCK_FORMULA MaskOf<Real> advance_chain(TrackStateOf<Real>& t, const ModelRow<Real>& row,
                                             Real turn, float field, MaskOf<Real> active) {
  const MaskOf<Real> turning = active && absolute(turn) > 0.0F;
  if (any(turning)) active = rotate_to_neighbour(t, turn, turning) || (active && !turning);
  return transport_arc(t, row.x, field, active);
}

template <class Real>
DRIFTLOCK_FORMULA PackedPosition<Real> predict(const TrackStateOf<Real>& t,
                                               const ModelRow<Real>& row) {
  constexpr auto kReach = static_cast<float>(1 << 23);
  const Real pad = clamped(t.y / row.pad_width + row.half_pads, 0.0F, float{kMaxPadsPerRow});
  return {pack_position(pad),
          round_half_up(clamped(t.z * (-1.0F / kModelDriftPerUnit), -kReach, kReach))};
}

template <class Real>
DRIFTLOCK_FORMULA MaskOf<Real> update_chain(TrackStateOf<Real>& t, const ModelRow<Real>& row,
                                            const PackedPosition<Real>& actual,
                                            MaskOf<Real> active) {
  const YZ<Real> hit = model_position(actual, row);
  return kalman_update(t, {hit.y - t.y, hit.z - t.z}, model_variance(t), active, active);
}
