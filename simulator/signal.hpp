#pragma once

#include <driftlock/simulator/model.hpp>

namespace driftlock::simulator {

/// What one particle adds to one cell.
struct Contribution {
  Cell cell;
  float charge_adc;
  std::uint32_t particle;
};

/// Spreads a row's avalanches over its pads and its `time_bins`. The result ascends in cell, and
/// within a cell keeps the order of the particles.
std::vector<Contribution> induce_signals(ConstSpan<Avalanche> avalanches, const RowGeometry& row,
                                         std::uint32_t time_bins, float pad_response_cm);

}  // namespace driftlock::simulator
