// From a cluster's integer sums, which are exact in a float, to its packed fields.

template <class Real>
struct Moments {
  Real centre, sigma;
};

/// `first` and `second` are the sums of charge times offset and times its square. The centre rounds
/// at the absolute position `peak`, as O2's does.
template <class Real>
DRIFTLOCK_FORMULA Moments<Real> moments_of(Real charge, Real first, Real second, Real peak) {
  const Real mean = first / charge;
  return {mean + peak, square_root(second / charge - mean * mean)};
}

template <class Real>
DRIFTLOCK_FORMULA Real pack_position(Real position) {
  return round_half_up(position * static_cast<float>(kPositionUnits));
}

template <class Real>
DRIFTLOCK_FORMULA Real pack_width(Real sigma) {
  return lesser(round_half_up(sigma * static_cast<float>(kWidthUnits)), 255.0F);
}

/// Cell charges are in these parts of an ADC count, up to kMaxCellCharge.
inline constexpr int kChargeUnits = 16;
inline constexpr int kMaxCellCharge = 16383;

/// A cell's charge, but for dropping the fraction.
template <class Real>
DRIFTLOCK_FORMULA Real scaled_charge(Real charge_adc, Same<Real> gain) {
  return clamped(charge_adc * gain * static_cast<float>(kChargeUnits), 0.0F,
                 static_cast<float>(kMaxCellCharge));
}
