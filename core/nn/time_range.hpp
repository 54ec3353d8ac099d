#pragma once

#include <driftlock/core/clusters.hpp>
#include <driftlock/core/drift_time.hpp>
#include <driftlock/core/fragments.hpp>

namespace driftlock::nn {

/// The earliest and the latest time bin to which a network may move a cluster, unless its peak
/// lies further out. Those of a triggered frame are within the frame, and give a z that tracking
/// accepts.
inline Floats2 time_range(const Settings& settings) {
  const RunSettings& run = settings.run;
  const auto last = static_cast<float>(Fragments(run, settings.cluster).time_limit() - 1);
  if (run.last_time_bin != kTriggered) return {0, last};
  const auto bin_at = [&](float z_cm) {
    return (kPadPlaneZCm - z_cm) / run.drift_per_bin + run.time_origin +
           settings.cluster.time_shift;
  };
  constexpr float kReachCm = kMaxTriggeredZCm - 1;
  const float end = std::min(last, static_cast<float>(last_triggered_bin(run)));
  return {std::clamp(bin_at(kReachCm), 0.0F, end), std::clamp(bin_at(-kReachCm), 0.0F, end)};
}

}  // namespace driftlock::nn
