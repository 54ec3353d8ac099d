#pragma once

#include <driftlock/core/clusters.hpp>
#include <driftlock/core/fragments.hpp>
#include <driftlock/core/settings.hpp>
#include "src/core/drift_time.hpp"

namespace driftlock::nn {

/// For step 6 of docs/neural.md: the earliest and the latest time, in bins, to which an estimate
/// may move a cluster. In a triggered frame, the range also ends with the drift, and keeps the
/// cluster at a z that tracking accepts.
inline Floats2 time_range(const Settings& settings) {
  const RunSettings& run = settings.run;
  const auto last = static_cast<float>(Fragments(run, settings.cluster).time_limit() - 1);
  if (run.last_time_bin != kTriggered) return {0, last};
  const Detector detector(settings.detector);
  const auto bin_at = [&](float z_cm) {
    return (detector.drift_length_cm - z_cm) / run.drift_per_bin + run.time_origin +
           settings.cluster.time_shift;
  };
  // The margin of 1 cm is ours. It leaves room for the rounding of the packed time.
  const float reach_cm = max_triggered_z_cm(detector) - 1;
  const float end = std::min(last, static_cast<float>(last_triggered_bin(run, detector)));
  return {std::clamp(bin_at(reach_cm), 0.0F, end), std::clamp(bin_at(-reach_cm), 0.0F, end)};
}

}  // namespace driftlock::nn
