#pragma once

// The HepMC3 library is under the GPL. So neither the command nor libdriftlock.so links it: only
// the module lib/driftlock/hepmc.so does, which is loaded when a HepMC file is read. Both sides
// come from one build.

#include <optional>
#include <string>
#include <vector>

namespace driftlock::io {

/// An event's values as the library reads them, in GeV and cm.
struct HepMcValues {
  struct Place {
    double x, y, z, ct;
  };
  struct Particle {
    int pdg, status;
    double px, py, pz;
  };

  /// The event's, and then each vertex's if it has one of its own.
  std::vector<std::optional<Place>> places;
  std::vector<Particle> particles;
};

inline constexpr const char* kHepMcEntryPoint = "driftlock_read_hepmc";

}  // namespace driftlock::io

/// Appends the values of the `pieces` small events in `text`, as PlainEvent has them. A piece that
/// the library cannot read is left out.
extern "C" __attribute__((visibility("default"))) void driftlock_read_hepmc(
    const std::string& text, std::size_t pieces, driftlock::io::HepMcValues& values);
