// The arithmetic of the merger's fits. Included after all.inl.hpp, once per number vocabulary.

/// A cluster's fields as numbers. Each flag is 0 or 1.
template <class Real>
struct ClusterFields {
  Real pad, time_bin, sigma_pad, sigma_time, qmax;
  Real split_pad, split_time, edge, single;
};

/// A cluster as the fit sees it. z is mirrored on side C, and runs along the whole frame.
template <class Real>
struct FitHit {
  Real x;
  YZ<Real> position, width2;
  YZ<Real> variance;  ///< The part that does not depend on the track.
};

template <class Real>
DRIFTLOCK_FORMULA FitHit<Real> fit_hit(const ClusterFields<Real>& c, const RowGeometry& row,
                                       Same<Real> side, const MergingModel& model) {
  // A narrower cluster has lost charge below the threshold, and is no more exact for that.
  constexpr float kMinWidth2 = 0.08F;
  const FitSettings& fit = model.fit;
  const YZ<Real> width2{squared(c.sigma_pad * row.pad_width_cm),
                        squared(c.sigma_time * model.tracking.run.drift_per_bin)};
  const Real per_charge = fit.error[1] / greater(c.qmax, 1.0F);
  const Real both = fit.error[0] + fit.flag_error[3] * c.single;
  return {row.x_cm,
          {hit_y(c.pad, row, 1.0F) * side, hit_z(c.time_bin, model.tracking.run)},
          width2,
          {both + per_charge * greater(width2.y, kMinWidth2) + fit.flag_error[0] * c.split_pad +
               fit.flag_error[2] * c.edge,
           both + per_charge * greater(width2.z, kMinWidth2) + fit.flag_error[1] * c.split_time}};
}

/// A cluster that is wider than its cell and the track's angle explain is likely shared with
/// another particle. Its centre is then off by about the excess, and by a little on the other axis.
template <class Real>
DRIFTLOCK_FORMULA YZ<Real> fit_variance(const TrackStateOf<Real>& t, const FitHit<Real>& hit,
                                        const RowGeometry& row, const YZ<Real>& scale,
                                        const MergingModel& model) {
  constexpr float kOtherAxis = 0.15F;
  const FitSettings& fit = model.fit;
  const YZ<Real> angle = squared_inclination(t.sin_phi, t.dz_ds);
  const float height2 = row.pad_height_cm * row.pad_height_cm;
  const YZ<Real> extent2{height2 * angle.y, height2 * angle.z};
  const float drift = model.tracking.run.drift_per_bin;
  const float lone_y = fit.lone_width2[0] + row.pad_width_cm * row.pad_width_cm * (1.0F / 12);
  const float lone_z = fit.lone_width2[1] + drift * drift * (1.0F / 12);
  const YZ<Real> excess{greater(hit.width2.y - extent2.y * (1.0F / 12) - lone_y, 0.0F),
                        greater(hit.width2.z - extent2.z * (1.0F / 12) - lone_z, 0.0F)};
  return {scale.y * (hit.variance.y + fit.error[2] * extent2.y +
                     fit.error[3] * (excess.y + kOtherAxis * excess.z)),
          scale.z * (hit.variance.z + fit.error[2] * extent2.z +
                     fit.error[3] * (excess.z + kOtherAxis * excess.y))};
}

/// The factor on the variances for the next pass, from this pass's sum of `hits` chi-squares on one
/// axis. A short track stays near the factor that it had.
template <class Real>
DRIFTLOCK_FORMULA Real adapted_scale(Real scale, Real chi2, Real hits, const FitSettings& fit) {
  constexpr float kInertia = 10;
  return clamped(scale * (chi2 + kInertia) / (hits + kInertia), fit.error_scale[0],
                 fit.error_scale[1]);
}

/// Starts a pass. The state keeps a hundredth of what it knew of its direction and curvature, which
/// holds the linearisation steady over the first clusters and counts for nothing at the end.
template <class Real>
DRIFTLOCK_FORMULA void restart(TrackStateOf<Real>& t) {
  t.c_yy = t.c_zz = 4.0F;
  t.c_ss = clamped(100.0F * t.c_ss, 0.001F, 0.02F);
  t.c_tt = clamped(100.0F * t.c_tt, 0.001F, 0.1F);
  t.c_qq = clamped(100.0F * t.c_qq, 0.25F + squared(0.1F * t.q_over_pt), 1000.0F);
  t.c_ys = t.c_yq = t.c_sq = t.c_zt = t.chi2 = 0.0F;
}

/// Continues the state on the other side of the central electrode. There the mirrored z turns
/// back, at a place that is known only to lie before `x`.
template <class Real>
DRIFTLOCK_FORMULA void cross_electrode(TrackStateOf<Real>& t, Same<Real> x, MaskOf<Real> active) {
  t.c_zz = choose(active, t.c_zz + (0.5F + squared(2.0F * (x - t.x) * t.dz_ds)), t.c_zz);
  t.c_zt = choose(active, 0.0F - t.c_zt, t.c_zt);
  t.dz_ds = choose(active, 0.0F - t.dz_ds, t.dz_ds);
}

/// ln x for 1e-3 <= x <= 1e7, to an absolute 1e-4: the series of 64 artanh at the 32nd root.
template <class Real>
DRIFTLOCK_FORMULA Real logarithm(Real x) {
  const Real root = square_root(square_root(square_root(square_root(square_root(x)))));
  const Real u = (root - 1.0F) / (root + 1.0F);
  const Real u2 = u * u;
  return 64.0F * u * (1.0F + u2 * (1.0F / 3 + u2 * (1.0F / 5 + u2 * (1.0F / 7))));
}

/// What one cm of gas does to a pion.
template <class Real>
struct GasEffect {
  Real angle2;      ///< The variance of the scattering angle.
  Real loss;        ///< The share of the momentum that is lost.
  Real straggling;  ///< The variance of that share.
};

template <class Real>
DRIFTLOCK_FORMULA GasEffect<Real> gas_effect(const TrackStateOf<Real>& t, float material) {
  constexpr float kPionMassGev = 0.13957F;
  constexpr float kDensityGPerCm3 = 1.025e-3F;
  constexpr float kRadiationLengthCm = 28811.7F;
  // Highland's 13.6 MeV (1 + 0.038 ln(x / X0)), for the 2 m that a track crosses in all.
  constexpr float kScatteringGev = 0.011F;
  const Real p2 = (1.0F + squared(t.dz_ds)) / squared(clamped(absolute(t.q_over_pt), 0.01F, 20.0F));
  const Real energy2 = p2 + kPionMassGev * kPionMassGev;
  const Real beta2 = p2 / energy2;
  const Real beta_gamma = lesser(square_root(p2) * (1 / kPionMassGev), 400.0F);
  const Real loss_gev = material * kDensityGPerCm3 * 0.153e-3F *
                        (logarithm(5940.0F * beta_gamma * lesser(beta_gamma, 3.5F)) - beta2) /
                        beta2;
  const Real share_per_gev = square_root(energy2) / p2;
  return {material * (kScatteringGev * kScatteringGev / kRadiationLengthCm) / (beta2 * p2),
          share_per_gev * loss_gev, squared(0.0007F * share_per_gev) * loss_gev};
}

/// The track's length in space for each cm of x.
template <class Real>
DRIFTLOCK_FORMULA Real path_per_x(const TrackStateOf<Real>& t) {
  return square_root((1.0F + squared(t.dz_ds)) / greater(1.0F - squared(t.sin_phi), 1e-3F));
}

/// Accounts for `path` cm of gas, which is negative on the way inward.
template <class Real>
DRIFTLOCK_FORMULA void cross_gas(TrackStateOf<Real>& t, Same<Real> path, const GasEffect<Real>& gas,
                                 MaskOf<Real> active) {
  const Real slope2 = squared(t.dz_ds);
  const Real angle2 = gas.angle2 * absolute(path);
  const Real factor = 1.0F + clamped(gas.loss * path, -0.3F, 0.3F);
  const Real q_noise = squared(t.q_over_pt) * (angle2 * slope2 + gas.straggling * absolute(path));
  t.c_ss = choose(active, t.c_ss + angle2 * (1.0F + slope2) * (1.0F - squared(t.sin_phi)), t.c_ss);
  t.c_tt = choose(active, t.c_tt + angle2 * squared(1.0F + slope2), t.c_tt);
  t.c_qq = choose(active, t.c_qq * squared(factor) + q_noise, t.c_qq);
  t.c_yq = choose(active, t.c_yq * factor, t.c_yq);
  t.c_sq = choose(active, t.c_sq * factor, t.c_sq);
  t.q_over_pt = choose(active, t.q_over_pt * factor, t.q_over_pt);
}

/// The Kalman update. Moving an inclined track sideways also lengthens its way so far, which the
/// two blocks of the covariance cannot tell z.
template <class Real>
DRIFTLOCK_FORMULA MaskOf<Real> fit_update(TrackStateOf<Real>& t, const YZ<Real>& hit,
                                          const YZ<Real>& variance, MaskOf<Real> active) {
  const Real y = t.y;
  const MaskOf<Real> ok = kalman_update(t, residual_of(t, hit), variance, active, active);
  t.z = choose(ok, t.z + t.dz_ds * t.sin_phi * (t.y - y), t.z);
  return ok;
}

/// Where a pass expects a row's cluster, from the clusters that it met before.
template <class Real>
struct Prediction {
  YZ<Real> position, variance;
};

template <class Real>
DRIFTLOCK_FORMULA Prediction<Real> prediction_of(const TrackStateOf<Real>& t) {
  return {{t.y, t.z}, {t.c_yy, t.c_zz}};
}

/// Has no weight against a real one.
template <class Real>
DRIFTLOCK_FORMULA Prediction<Real> no_prediction() {
  return {{0.0F, 0.0F}, {1e12F, 1e12F}};
}

/// How far a cluster lies on one axis from where all the other clusters put the track.
template <class Real>
struct Deviation {
  Real chi2;
  Real miss2;  ///< The squared distance, less what the track's own error may account for.
};

template <class Real>
DRIFTLOCK_FORMULA Deviation<Real> axis_deviation(Real hit, Real hit_variance, Real own,
                                                 Real own_variance, Real other,
                                                 Real other_variance) {
  const Real share = own_variance / (own_variance + other_variance);
  const Real distance2 = squared(hit - (own + share * (other - own)));
  const Real track_variance = share * other_variance;
  return {distance2 / (track_variance + hit_variance), distance2 - 9.0F * track_variance};
}

/// `other` is the prediction of the pass before, which came from the other end.
template <class Real>
DRIFTLOCK_FORMULA YZ<Deviation<Real>> deviation_of(const TrackStateOf<Real>& t,
                                                   const Prediction<Real>& other,
                                                   const YZ<Real>& hit, const YZ<Real>& variance) {
  return {axis_deviation(hit.y, variance.y, t.y, t.c_yy, other.position.y, other.variance.y),
          axis_deviation(hit.z - t.z_offset, variance.z, t.z, t.c_zz, other.position.z,
                         other.variance.z)};
}

/// A cluster's charge over the track's path across its row: a whole number of kSampleBits bits.
template <class Real>
DRIFTLOCK_FORMULA Real charge_sample(Real charge, Real path_cm) {
  return round_down(
      clamped(charge * kSampleUnits / path_cm + 0.5F, 0.0F, float{(1 << kSampleBits) - 1}));
}
