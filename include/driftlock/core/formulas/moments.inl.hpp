// The floating-point arithmetic of docs/clustering.md: steps 2, 7 and 8.

#ifndef DRIFTLOCK_FORMULAS_MOMENTS
#define DRIFTLOCK_FORMULAS_MOMENTS

#include <driftlock/core/formulas/math.inl.hpp>

DRIFTLOCK_BEGIN_FORMULAS

// These units and limits are O2's.

/// A cell's charge is a whole number of sixteenths of an ADC count, and has 14 bits.
inline constexpr int kChargeUnits = 16;
inline constexpr int kMaxCellCharge = 16383;
/// `cluster.valleyFraction` counts in 255ths of a candidate's charge.
inline constexpr int kValleyFractionUnits = 255;
/// A cluster's record has one byte for each width.
inline constexpr float kLargestPackedWidth = 255.0F;

/// Step 2, quantise. The caller converts the result to an integer, which drops its fraction.
template <class Real>
DRIFTLOCK_FORMULA Real scaled_charge(Real charge_adc, Same<Real> gain) {
  return clamped(charge_adc * gain * static_cast<float>(kChargeUnits), 0.0F,
                 static_cast<float>(kMaxCellCharge));
}

/// A cluster's position and standard deviation along one axis, in pads or in time bins.
template <class Real>
struct Moments {
  Real centre, sigma;
};

/// Step 7, moments. `charge`, `first` and `second` are the members' sums of share, share times
/// offset, and share times offset squared. They are integers below 2^24, so a float holds them
/// exactly. `peak` is the absolute pad or time bin, so the centre is rounded as O2's is.
template <class Real>
DRIFTLOCK_FORMULA Moments<Real> moments_of(Real charge, Real first, Real second, Real peak) {
  const Real mean = first / charge;
  return {mean + peak, square_root(second / charge - mean * mean)};
}

/// Step 8, record: a position in pads or time bins, as the record stores it.
template <class Real>
DRIFTLOCK_FORMULA Real pack_position(Real position) {
  return round_half_up(position * static_cast<float>(kPositionUnits));
}

/// Step 8, record: a width in pads or time bins, as the record stores it.
template <class Real>
DRIFTLOCK_FORMULA Real pack_width(Real sigma) {
  return lesser(round_half_up(sigma * static_cast<float>(kWidthUnits)), kLargestPackedWidth);
}

DRIFTLOCK_END_FORMULAS

#endif
