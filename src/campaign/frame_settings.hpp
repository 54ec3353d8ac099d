#pragma once

#include <driftlock/campaign/options.hpp>
#include <driftlock/core/settings.hpp>

namespace driftlock::campaign {

/// The settings of `preset`, with --orbits, --tracks, --seed and the other options applied.
Settings simulation_settings(const Settings& preset, const SimulationOptions& options);

}  // namespace driftlock::campaign
