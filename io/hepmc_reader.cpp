// The library is given one event at a time, so that an error can name its line.

#include <driftlock/core/errors.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/io/line_reader.hpp>
#include <driftlock/io/particle_files.hpp>

#include <HepMC3/GenEvent.h>
#include <HepMC3/GenParticle.h>
#include <HepMC3/GenVertex.h>
#include <HepMC3/ReaderAscii.h>
#include <HepMC3/ReaderAsciiHepMC2.h>
#include <fmt/core.h>

#include <cmath>
#include <sstream>

namespace driftlock::io {
namespace {

constexpr int kFinalState = 1;
/// A particle that starts nearer to the beam line counts as a primary.
constexpr float kPrimaryRadiusCm = 1;

/// The library would take any other word for 0, and unknown units for its defaults.
void check_words(std::string_view line) {
  std::vector<std::string_view> words = split(line, ' ');
  std::erase(words, "");
  if (line[0] == 'U') {
    if (words.size() == 3 && (words[1] == "GEV" || words[1] == "MEV") &&
        (words[2] == "MM" || words[2] == "CM"))
      return;
    throw InputError("the units must be GEV or MEV, and MM or CM");
  }
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::optional<double> number = parse_number<double>(words[i]);
    if ((number && std::isfinite(*number)) ||
        (line[0] != 'P' && (words[i] == "@" || words[i][0] == '[')))
      continue;
    throw InputError(quoted_excerpt(words[i]) + " is not a finite number");
  }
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
    const HepMC3::FourVector at =
        each->production_vertex() ? each->production_vertex()->position() : event.event_pos();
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

}  // namespace

Events read_hepmc_events(const std::filesystem::path& path) {
  HepMC3::Setup::set_print_errors(false);
  HepMC3::Setup::set_print_warnings(false);
  HepMC3::Setup::set_debug_level(0);
  LineReader lines(path);
  Events events;
  std::string event, event_place;
  // Set within a listing.
  void (*add)(const std::string&, Events&) = nullptr;
  while (const auto whole = lines.next()) {
    const std::string_view line = trim(*whole);
    if (line.empty()) continue;
    const bool is_marker = line.starts_with("HepMC::");
    if (!event.empty() && (is_marker || line.starts_with("E "))) {
      in_context(event_place, [&] { add(std::exchange(event, {}), events); });
    }
    if (line == "HepMC::Asciiv3-START_EVENT_LISTING") add = add_event<HepMC3::ReaderAscii>;
    if (line == "HepMC::IO_GenEvent-START_EVENT_LISTING")
      add = add_event<HepMC3::ReaderAsciiHepMC2>;
    if (is_marker && line.ends_with("-END_EVENT_LISTING")) add = nullptr;
    if (is_marker) continue;
    in_context(lines.place(), [&] {
      if (add == nullptr) throw InputError("it lies outside a listing of HepMC version 2 or 3");
      if (line.starts_with("E ")) event_place = lines.place();
      // Weights, attributes and tools say nothing of the particles.
      if (line.size() < 2 || line[1] != ' ' ||
          std::string_view("EUVP").find(line[0]) == std::string_view::npos)
        return;
      if (event.empty() && line[0] != 'E') throw InputError("it lies outside an event");
      check_words(line);
      event.append(line).push_back('\n');
    });
  }
  if (add != nullptr || lines.line_number() == 0) {
    throw InputError(lines.name() + ": its listing has no end; the file seems to be truncated");
  }
  return events;
}

}  // namespace driftlock::io
