// Hits as sector tracking sees them: positions, errors, windows and costs. z is mirrored on side C
// (see TrackingModel), and a hit's z runs along the whole frame.

template <class Real>
DRIFTLOCK_FORMULA Real hit_y(Real pad, const RowGeometry& row, float side) {
  return (pad - 0.5F * static_cast<float>(row.pads - 1)) * row.pad_width_cm * side;
}

/// Never rises as time does, so a row's hits descend in z.
template <class Real>
DRIFTLOCK_FORMULA Real hit_z(Real time_bin, const RunSettings& run) {
  const Real drift_time = time_bin - run.time_origin;
  if (run.last_time_bin == kTriggered) return kPadPlaneZCm - drift_time * run.drift_per_bin;
  const auto last = static_cast<float>(run.last_time_bin);
  return kPadPlaneZCm - ((drift_time - last) * run.drift_per_bin + kPadPlaneZCm);
}

/// The pad under `y`, as a whole number that may lie outside the row.
template <class Real>
DRIFTLOCK_FORMULA Real pad_under(Real y, const RowGeometry& row, float side) {
  return round_down(y * side / row.pad_width_cm + 0.5F * static_cast<float>(row.pads));
}

/// The squared kink of three hits, from the outer and the inner one's offsets from the middle one.
template <class Real>
DRIFTLOCK_FORMULA Real kink(const YZ<Real>& to_upper, const YZ<Real>& to_lower, float dx_upper,
                            float dx_lower) {
  return squared(dx_upper * to_lower.y - dx_lower * to_upper.y) +
         squared(dx_upper * to_lower.z - dx_lower * to_upper.z);
}

template <class Real>
DRIFTLOCK_FORMULA Real frame_z(const TrackStateOf<Real>& t) {
  return t.z + t.z_offset;
}

template <class Real>
DRIFTLOCK_FORMULA YZ<Real> residual_of(const TrackStateOf<Real>& t, const YZ<Real>& hit) {
  return {hit.y - t.y, hit.z - frame_z(t)};
}

/// In continuous time, lets the offset absorb as much as `true_z` lies outside the drift volume.
template <class Real>
DRIFTLOCK_FORMULA void keep_in_volume(TrackStateOf<Real>& t, Same<Real> true_z,
                                      const TrackingModel& model, MaskOf<Real> active) {
  if (!model.continuous) return;
  const Real excess = true_z - clamped(true_z, 0.0F, kActiveLengthCm);
  t.z = choose(active, t.z - excess, t.z);
  t.z_offset = choose(active, t.z_offset + excess, t.z_offset);
}

/// The variance that the inner field cage adds to both axes.
template <class Real>
DRIFTLOCK_FORMULA Real cage_variance(const TrackStateOf<Real>& t, float side,
                                     const ErrorSettings& error) {
  constexpr float kReach = 9;  // Each decaying part vanishes once its exponent gets here.
  const Real radius = square_root(t.x * t.x + t.y * t.y);
  const Real radial = greater(error.cage_decay * (radius - error.cage_radius[1]), 0.0F);
  Real variance = 0.0F;
  if (any(radial < kReach)) {
    variance = choose(radial < kReach, error.cage_variance[1] * exp_of_minus(2.0F * radial), 0.0F);
  }
  if (side < 0) {
    const Real spot =
        error.cage_decay * absolute(t.x - error.cage_radius[0]) + squared(5.0F - t.z) * 0.125F;
    if (any(spot < kReach)) {
      variance = choose(spot < kReach, variance + exp_of_minus(2.0F * spot), variance);
    }
  }
  return choose(radius < error.cage_radius[0], Real(error.cage_variance[0]), variance);
}

/// A hit's variances for a track that crosses `row` at the angle `sin_phi`. The field cage counts
/// where `settled` holds.
template <class Real>
DRIFTLOCK_FORMULA YZ<Real> hit_variance(const TrackStateOf<Real>& t, Real sin_phi,
                                        const RowGeometry& row, float side,
                                        const TrackingModel& model, MaskOf<Real> settled) {
  const ErrorSettings& e = model.error;
  const YZ<Real> angle = squared_inclination(sin_phi, t.dz_ds);
  // The drift length is unknown in continuous time, so take the middle.
  const Real drift = absolute(kActiveLengthCm - (model.continuous ? Real(125.0F) : absolute(t.z)));
  const float height = row.pad_height_cm;
  const float per_drift = 1.0F / (kActiveLengthCm * height);
  const Real y =
      e.y[0] * e.y[0] + e.y[1] * e.y[1] * height * angle.y + e.y[2] * e.y[2] * per_drift * drift;
  const Real z =
      e.z[0] * e.z[0] + e.z[1] * e.z[1] * height * angle.z + e.z[2] * e.z[2] * per_drift * drift;
  const Real cage = any(settled) ? choose(settled, cage_variance(t, side, e), 0.0F) : Real(0.0F);
  return {e.scale[0] * y + e.seed_extra[0] + cage, e.scale[1] * z + e.seed_extra[1] + cage};
}

/// The squared half-widths of the window of `sigmas` around a track.
template <class Real>
DRIFTLOCK_FORMULA YZ<Real> squared_window(const TrackStateOf<Real>& t, const YZ<Real>& variance,
                                          float sigmas, const FollowSettings& follow) {
  const float width = sigmas * follow.window_factor;
  return {clamped(width * width * (t.c_yy + variance.y), 0.0F, follow.max_window2),
          clamped(width * width * (t.c_zz + variance.z), 0.0F, follow.max_window2)};
}

/// Among the hits in a window, a track takes the one of least cost.
template <class Real>
DRIFTLOCK_FORMULA Real search_cost(const YZ<Real>& residual, const FollowSettings& follow) {
  return follow.y_weight * absolute(residual.y) + absolute(residual.z);
}
