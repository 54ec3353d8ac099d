#pragma once

// How long the electrons of one collision take to be read out.

#include <driftlock/core/stage_settings.hpp>

#include <algorithm>

namespace driftlock {

/// By this many bins after a collision, its last electrons have drifted, diffused and been shaped.
inline int full_drift_bins(const RunSettings& run, const DetectorShape& shape DRIFTLOCK_OR_ALICE) {
  constexpr float kMarginCm = 5;
  constexpr int kPulseBins = 16;
  return static_cast<int>((shape.drift_length_cm + kMarginCm) / run.drift_per_bin +
                          run.time_origin) +
         kPulseBins;
}

/// A triggered frame ends at bin 600, as in O2, or later if a full drift takes longer.
inline int last_triggered_bin(const RunSettings& run,
                              const DetectorShape& shape DRIFTLOCK_OR_ALICE) {
  return std::max(600, full_drift_bins(run, shape));
}

}  // namespace driftlock
