#pragma once

// What a particle meets on its way.

#include "simulator/model.hpp"

#include <cmath>

namespace driftlock::simulator {

struct Matter {
  double radiation_lengths_per_cm;
  double least_loss_gev_per_cm;
  /// Highland's 13.6 MeV, with its logarithmic term for the whole layer.
  double scattering_gev;
};

inline Matter gas(const RunSettings& run) {
  return {run.material / 28811.7, run.material * 1.8e-6, 0.011};
}

/// Spread evenly up to the wall, with 30 g/cm² to a radiation length.
inline Matter inner_detectors(const SimSettings& sim, const DetectorShape& shape) {
  const double per_cm = sim.inner_material / shape.inner_wall_cm;
  return {per_cm, per_cm * 30 * 1.7e-3, 0.0124};
}

inline bool is_in_detector(float x, float y, float z, const DetectorShape& shape) {
  return x * x + y * y < shape.outer_wall_cm * shape.outer_wall_cm &&
         std::fabs(z) < shape.drift_length_cm;
}

}  // namespace driftlock::simulator
