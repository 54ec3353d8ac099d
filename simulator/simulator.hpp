#pragma once

// A toy simulation of the TPC: seed -> particles -> electrons -> digits. docs/simulator.md has the
// model. The same settings give the same bytes on any machine and with any number of threads.

#include <driftlock/core/frame.hpp>

namespace driftlock::simulator {

std::vector<std::string> preset_names();

/// The `run` and `sim` settings of a preset. Throws InputError for an unknown name.
Settings preset(std::string_view name);

/// Makes the frame continuous and `orbits` long. A frame that was continuous keeps its rate of
/// collisions and of particles.
void set_orbits(Settings& settings, int orbits);

/// A frame with digits, their labels, truth, and the calibration that undoes the detector's
/// imperfections. Maps in `given` take the place of those that the settings would draw. Throws
/// InputError for settings that contradict each other.
Frame simulate(const Settings& settings, const Calibration& given = {});

}  // namespace driftlock::simulator
