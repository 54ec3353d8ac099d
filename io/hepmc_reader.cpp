// The library is given one event at a time, so that an error can name its line.

#include <driftlock/core/errors.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/io/hepmc_check.hpp>
#include <driftlock/io/line_reader.hpp>
#include <driftlock/io/particle_files.hpp>

#include <HepMC3/GenEvent.h>
#include <HepMC3/GenParticle.h>
#include <HepMC3/GenVertex.h>
#include <HepMC3/ReaderAscii.h>
#include <HepMC3/ReaderAsciiHepMC2.h>

#include <algorithm>
#include <sstream>
#include <utility>

namespace driftlock::io {
namespace {

/// A particle that starts nearer to the beam line counts as a primary.
constexpr float kPrimaryRadiusCm = 1;

/// A vertex without a position of its own has that of its first parent. The library would follow a
/// loop of parents for ever.
HepMC3::FourVector start_of(HepMC3::GenParticlePtr particle, const HepMC3::GenEvent& event) {
  for (std::size_t steps = 0; steps <= event.particles().size(); ++steps) {
    const HepMC3::GenVertexPtr vertex = particle->production_vertex();
    if (vertex && vertex->has_set_position()) return vertex->position();
    if (!vertex || vertex->particles_in().empty()) return event.event_pos();
    particle = vertex->particles_in()[0];
  }
  throw InputError("the event has a particle that descends from itself");
}

template <class Reader>
void add_event(const HepMcCheck& check, Events& events) {
  // The reader needs to see the next event begin.
  std::istringstream stream(check.finish() + "E\n");
  HepMC3::GenEvent event;
  Reader reader(stream);
  const auto is_final = [](const HepMC3::GenParticlePtr& each) {
    return each->status() == kHepMcFinalState;
  };
  if (!reader.read_event(event) ||
      std::cmp_not_equal(std::ranges::count_if(event.particles(), is_final),
                         check.final_state_particles())) {
    throw InputError("the HepMC library cannot read the event that starts here");
  }
  event.set_units(HepMC3::Units::GEV, HepMC3::Units::CM);
  for (const HepMC3::GenParticlePtr& each : event.particles()) {
    if (!is_final(each)) continue;
    const HepMC3::FourVector at = start_of(each, event);
    Particle particle{.vertex_z_cm = static_cast<float>(at.z()),
                      .vertex_x_cm = static_cast<float>(at.x()),
                      .vertex_y_cm = static_cast<float>(at.y()),
                      .pdg = each->pid(),
                      .primary = at.perp2() < kPrimaryRadiusCm * kPrimaryRadiusCm ? 1U : 0U};
    set_momentum(particle, each->momentum().px(), each->momentum().py(), each->momentum().pz());
    add_particle(events, particle);
  }
  events.start.push_back(events.particles.size());
}

bool is_needed(std::string_view line) {
  return line.starts_with("E ") || line.starts_with("U ") || line.starts_with("V ") ||
         line.starts_with("P ");
}

struct OpenEvent {
  int version;
  std::string place;
  HepMcCheck check;

  void add_to(Events& events) const {
    const std::ptrdiff_t first = std::ssize(events.particles);
    in_context(place, [&] {
      (version == 3 ? add_event<HepMC3::ReaderAscii>
                    : add_event<HepMC3::ReaderAsciiHepMC2>)(check, events);
    });
    if (version == 3) return;
    // The order that the library gives these is its own, and the same file must give the same
    // frame.
    std::stable_sort(events.particles.begin() + first, events.particles.end(),
                     [](const Particle& a, const Particle& b) {
                       return std::tie(b.pt_gev, b.phi_rad, b.eta, b.pdg) <
                              std::tie(a.pt_gev, a.phi_rad, a.eta, a.pdg);
                     });
  }
};

}  // namespace

Events read_hepmc_events(const std::filesystem::path& path) {
  HepMC3::Setup::set_print_errors(false);
  HepMC3::Setup::set_print_warnings(false);
  HepMC3::Setup::set_debug_level(0);
  LineReader lines(path);
  Events events;
  int version = 0;  // Set within a listing.
  std::optional<OpenEvent> event;
  while (const auto whole = lines.next()) {
    const std::string_view line = trim(*whole);
    const bool is_marker = line.starts_with("HepMC::");
    if (event && (is_marker || line.starts_with("E ")))
      std::exchange(event, std::nullopt)->add_to(events);
    if (line == "HepMC::Asciiv3-START_EVENT_LISTING") version = 3;
    if (line == "HepMC::IO_GenEvent-START_EVENT_LISTING") version = 2;
    if (is_marker && line.ends_with("-END_EVENT_LISTING")) version = 0;
    if (is_marker || line.empty()) continue;
    if (version == 0)
      throw InputError(lines.place() + ": it lies outside a listing of HepMC version 2 or 3");
    if (line.starts_with("E ")) event = OpenEvent{version, lines.place(), HepMcCheck(version)};
    // Weights, attributes and tools say nothing of the particles.
    if (!is_needed(line)) continue;
    if (!event) throw InputError(lines.place() + ": it lies outside an event");
    in_context(lines.place(), [&] { event->check.add(line); });
  }
  if (version != 0 || lines.line_number() == 0) {
    throw InputError(lines.name() + ": its listing has no end; the file seems to be truncated");
  }
  return events;
}

}  // namespace driftlock::io
