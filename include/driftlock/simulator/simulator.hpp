#pragma once

// A toy simulation of the TPC: seed -> particles -> electrons -> digits. docs/simulator.md has the
// model. The same settings give the same bytes on any machine and with any number of threads.

#include <driftlock/core/events.hpp>
#include <driftlock/core/frame.hpp>

namespace driftlock::simulator {

std::vector<std::string> preset_names();

/// The `run` and `sim` settings of a preset. Throws InputError for an unknown name.
Settings preset(std::string_view name);

std::vector<std::string> detector_names();

/// The settings of a named detector as KEY=VALUE;..., to be applied after a preset: its `detector`
/// keys, and for any but ALICE's also its field and gas. Throws InputError for an unknown name.
std::string detector_overrides(std::string_view name);

/// Makes the frame continuous and `orbits` long. A frame that was continuous keeps its rate of
/// collisions and of particles.
void set_orbits(Settings& settings, int orbits);

/// Gives the events their times and vertices, and makes the settings describe them. An automatic
/// `run.lastTimeBin` comes to hold them all. Throws InputError if another one does not. Particles
/// that start outside the detector and miss it are left out.
HostArray<Particle> place_events(Events events, Settings& settings);

/// What a frame may be given in place of drawing it.
struct Given {
  /// Its maps take the place of those that the settings would draw.
  Calibration calibration;
  /// With `sim.givenParticles`, as `place_events` leaves them.
  HostArray<Particle> particles;
  /// If positive, a triggered frame ends at this bin, even before a full drift is over.
  int last_triggered_bin = 0;
};

/// What makes a simulated frame again, together with its settings. Throws InputError if it was not
/// simulated.
Given provenance_of(const Frame& frame);

/// A frame with digits, their labels, truth, and the calibration that undoes the detector's
/// imperfections. Throws InputError for settings that contradict each other.
Frame simulate(const Settings& settings, const Given& given = {});

/// The same, but the digits are a DigitSource, which makes each sector when it is asked for.
Frame simulate_on_demand(const Settings& settings, const Given& given = {});

/// Gives each row's signals in a sector, in the order of the particles.
using SignalSource = std::function<std::vector<std::vector<Signal>>(std::uint32_t sector)>;

/// No file holds the signals, so this follows the frame's particles again. Throws InputError if it
/// was not simulated.
SignalSource signals_of(const Frame& frame);

}  // namespace driftlock::simulator
