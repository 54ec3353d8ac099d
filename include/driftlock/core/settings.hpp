#pragma once

#include <driftlock/core/simulator_settings.hpp>
#include <driftlock/core/stage_settings.hpp>

namespace driftlock {

// clang-format off
#define DRIFTLOCK_SETTING_GROUPS(G) \
  DRIFTLOCK_STAGE_GROUPS(G) \
  G(SimSettings, sim, DRIFTLOCK_SIM_SETTINGS) \
  G(ProcessingSettings, processing, DRIFTLOCK_PROCESSING_SETTINGS) \
  G(DetectorSettings, detector, DRIFTLOCK_DETECTOR_SETTINGS)
// clang-format on

/// All settings. Those in `processing` choose how work is done, and never change a stored byte.
struct Settings {
  DRIFTLOCK_SETTING_GROUPS(DRIFTLOCK_GROUP_MEMBER)
};

}  // namespace driftlock
