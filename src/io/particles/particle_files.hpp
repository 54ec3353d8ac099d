#pragma once

// Users' particles for the simulator. docs/simulator.md lists the columns.

#include <driftlock/core/events.hpp>
#include <driftlock/core/geometry.hpp>
#include "src/base/files/line_reader.hpp"

#include <filesystem>

namespace driftlock::io {

/// Reads HepMC text of version 2 or 3, or CSV; either may be compressed. Throws InputError, naming
/// the file and the line, and BackendUnavailable if the module that reads HepMC is missing. Neutral
/// particles are left out unless they are for a simulation `with_decays`.
Events read_events(const std::filesystem::path& path, bool with_decays = false,
                   const DetectorShape& shape = {});

Events read_hepmc_events(LineReader lines, bool with_decays, const DetectorShape& shape);

/// Gives the particle the charge of its PDG code, and adds it to the last collision or counts it as
/// invisible. Throws InputError for too many particles, and for an unknown code unless the
/// particle stays in the beam pipe.
void add_particle(Events& events, Particle particle, bool with_decays);

}  // namespace driftlock::io
