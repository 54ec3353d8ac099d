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

#include <sstream>

namespace driftlock::io {
namespace {

constexpr int kFinalState = 1;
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
void add_event(const std::string& text, Events& events) {
  // The reader needs to see the next event begin.
  std::istringstream stream(text + "E\n");
  HepMC3::GenEvent event;
  Reader reader(stream);
  if (!reader.read_event(event) ||
      (event.particles().empty() && text.find("\nP ") != std::string::npos)) {
    throw InputError("the event that starts here is malformed or incomplete");
  }
  event.set_units(HepMC3::Units::GEV, HepMC3::Units::CM);
  for (const HepMC3::GenParticlePtr& each : event.particles()) {
    if (each->status() != kFinalState) continue;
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
  std::string text;

  void add_to(Events& events) const {
    in_context(place, [&] {
      check.finish();
      (version == 3 ? add_event<HepMC3::ReaderAscii>
                    : add_event<HepMC3::ReaderAsciiHepMC2>)(text, events);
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
    event->text.append(line).push_back('\n');
  }
  if (version != 0 || lines.line_number() == 0) {
    throw InputError(lines.name() + ": its listing has no end; the file seems to be truncated");
  }
  return events;
}

}  // namespace driftlock::io
