#pragma once

// Users' particles for the simulator. docs/simulator.md lists the columns.

#include <driftlock/core/events.hpp>
#include "src/base/files/line_reader.hpp"

#include <filesystem>

namespace driftlock::io {

/// Reads HepMC text of version 2 or 3, or CSV; either may be compressed. Throws InputError, naming
/// the file and the line, and BackendUnavailable if the module that reads HepMC is missing.
Events read_events(const std::filesystem::path& path);

Events read_hepmc_events(LineReader lines);

/// Sets the particle's momentum from its components in GeV/c.
void set_momentum(Particle& particle, double px, double py, double pz);

/// Gives the particle the charge of its PDG code, and adds it to the last collision or counts it as
/// invisible. Throws InputError for too many particles, and for an unknown code unless the
/// particle stays in the beam pipe.
void add_particle(Events& events, Particle particle);

}  // namespace driftlock::io
