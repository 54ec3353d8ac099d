#pragma once

// The formulas with which step 3 of docs/merging.md extends a curved leg beyond its ends. All
// constants are our own choice.

#include <driftlock/core/formulas/fit.inl.hpp>
#include <driftlock/core/formulas/tracklet.hpp>

namespace driftlock::formulas {

/// Whether a leg that ends in this state is extended there, and may be joined to others in step 7.
DRIFTLOCK_FORMULA bool is_curved(const TrackState& t, const MergingModel& model) {
  return model.has_field && nominal_q(t, model.tracking) >= model.merge.looper_q;
}

/// Takes a state that extends a leg to the next row, and into the neighbouring sector if it lies
/// there. Returns false where the extension has to end.
DRIFTLOCK_HOST_DEVICE inline bool advance_to_row(TrackState& t, std::uint32_t& sector,
                                                 const RowGeometry& row,
                                                 const GasEffect<float>& gas,
                                                 const TrackingModel& model) {
  // A steeper track leaves a streak along the row, whose clusters tell little.
  constexpr float kMaxExtensionSinPhi = 0.96F;
  const float dx = row.x_cm - t.x;
  if (!transport_arc(t, row.x_cm, model.field, true)) return false;
  cross_gas(t, dx * path_per_x(t), gas, true);
  if (absolute(t.y) > row.half_width_cm) {
    const int turn = t.y > 0 ? 1 : -1;
    if (!rotate_to_neighbour(t, static_cast<float>(turn), true, model.shape)) return false;
    if (!transport_arc(t, row.x_cm, model.field, true)) return false;
    sector = model.shape.neighbour(sector, turn);
  }
  return absolute(t.sin_phi) <= kMaxExtensionSinPhi;
}

/// The variances of a cluster that is not yet known.
DRIFTLOCK_FORMULA YZ<float> extension_variance(const TrackState& t, const RowGeometry& row) {
  constexpr float kConstantCm2 = 0.015F;
  constexpr float kAngularCm = 0.03F;
  const YZ<float> angle = squared_inclination(t.sin_phi, t.dz_ds);
  return {kConstantCm2 + kAngularCm * row.pad_height_cm * angle.y,
          kConstantCm2 + kAngularCm * row.pad_height_cm * angle.z};
}

/// The squared half-axes of the ellipse in which the next cluster must lie.
DRIFTLOCK_FORMULA YZ<float> extension_window(const TrackState& t, const YZ<float>& variance) {
  constexpr float kSigmas2 = 12;
  constexpr float kWidestCm2 = 2;
  return {clamped(kSigmas2 * (t.c_yy + variance.y), 0.0F, kWidestCm2),
          clamped(kSigmas2 * (t.c_zz + variance.z), 0.0F, kWidestCm2)};
}

/// It is below 1 within that ellipse, and least for the best cluster.
DRIFTLOCK_FORMULA float extension_cost(const YZ<float>& residual, const YZ<float>& window) {
  return squared(residual.y) / window.y + squared(residual.z) / window.z;
}

}  // namespace driftlock::formulas
