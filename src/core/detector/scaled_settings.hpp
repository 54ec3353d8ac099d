#pragma once

#include <driftlock/core/settings.hpp>

namespace driftlock {

/// The defaults of some settings count ALICE's rows, or assume its radii and pads. This scales
/// those that are still at their defaults to the detector, as docs/own-detector.md lists them.
Settings scaled_to_detector(Settings settings);

}  // namespace driftlock
