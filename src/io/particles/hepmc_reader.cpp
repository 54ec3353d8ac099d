// The library is given one event at a time, so that an error can name its line.

#include <driftlock/base/errors.hpp>
#include "src/base/installation.hpp"
#include "src/base/text.hpp"
#include "src/core/particles/decay_modes.hpp"
#include "src/core/particles/particle_lists.hpp"
#include "src/io/particles/hepmc_check.hpp"
#include "src/io/particles/hepmc_module.hpp"
#include "src/io/particles/particle_files.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace driftlock::io {
namespace {

using Place = HepMcValues::Place;

/// The standard's status codes. Each generator has more of its own.
enum Status { kFinal = 1, kDecayed = 2, kBeam = 4 };

/// A particle that starts nearer to the beam line counts as a primary.
constexpr double kPrimaryRadiusCm = 1;
/// A shorter flight frees hardly an electron.
constexpr double kLeastFlightCm = 0.1;

void* find_hepmc_entry_point() {
  const std::filesystem::path path = installation_folder() / "lib/driftlock/hepmc.so";
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry_point = library != nullptr ? dlsym(library, kHepMcEntryPoint) : nullptr;
  if (entry_point != nullptr) return entry_point;
  throw BackendUnavailable(fmt::format(
      "HepMC files are read by a module that cannot be loaded ({}); install driftlock and HepMC3 "
      "again, or give the particles as CSV",
      dlerror()));
}

HepMcValues values_of_event(const PlainEvent& event) {
  static const auto read =
      reinterpret_cast<decltype(&driftlock_read_hepmc)>(find_hepmc_entry_point());
  HepMcValues values;
  read(event.text, event.pieces, values);
  return values;
}

double squared_radius(const Place& place) { return place.x * place.x + place.y * place.y; }

/// An event as the library reads it, in GeV and cm.
class Event {
 public:
  explicit Event(PlainEvent plain) : plain_(std::move(plain)) {
    HepMcValues values = values_of_event(plain_);
    particles_ = std::move(values.particles);
    places_ = std::move(values.places);
    if (particles_.size() != plain_.particles.size() ||
        places_.size() != plain_.first_parent.size())
      throw InputError("the HepMC library cannot read the event that starts here");
    inherit_places();
  }

  [[nodiscard]] std::size_t size() const { return plain_.particles.size(); }
  [[nodiscard]] std::size_t line(std::size_t i) const { return plain_.particles[i].line; }
  [[nodiscard]] int status(std::size_t i) const { return particles_[i].status; }

  void add_particle_to(Events& events, std::size_t i, bool with_decays,
                       const DetectorShape& shape) const {
    const PlainEvent::Particle& links = plain_.particles[i];
    const std::optional<Place>& start = places_[links.start];
    if (status(i) == kFinal) {
      if (!start) throw InputError("the particle descends from itself");
      return add_particle(events, particle_at(*start, i), with_decays);
    }
    const bool has_flown = status(i) == kDecayed || (links.start != 0 && status(i) > kBeam);
    if (has_flown && links.end != 0 && start && places_[links.end]) {
      Particle particle = particle_at(*start, i);
      const Place& end = *places_[links.end];
      const Place way{end.x - start->x, end.y - start->y, end.z - start->z};
      const double flight_cm = std::sqrt(squared_radius(way) + way.z * way.z);
      const double reach_cm = std::sqrt(squared_radius(*start)) + std::sqrt(squared_radius(way));
      particle.flight_cm = std::max(static_cast<float>(flight_cm), kPromptFlightCm);
      // The truth has the same parents, whether the generator or the simulator lets them decay.
      const bool is_parent = with_decays && has_daughters(particle.pdg);
      if (is_parent || (flight_cm > kLeastFlightCm && reach_cm > shape.inner_wall_cm))
        return add_particle(events, particle, with_decays);
    }
    ++events.intermediate;
  }

 private:
  /// A vertex without a position of its own has that of its first parent's start, or else the
  /// event's. The library would follow a loop of parents for ever; here its vertices get none.
  void inherit_places() {
    std::vector<bool> seen(places_.size());
    std::vector<std::size_t> heirs;
    for (std::size_t first = 1; first < places_.size(); ++first) {
      std::size_t vertex = first;
      for (heirs.clear(); !places_[vertex] && !seen[vertex];) {
        seen[vertex] = true;
        heirs.push_back(vertex);
        const int parent = plain_.first_parent[vertex];
        vertex = parent == 0 ? 0 : plain_.particles[parent - 1].start;
      }
      for (const std::size_t heir : heirs) places_[heir] = places_[vertex];
    }
  }

  [[nodiscard]] Particle particle_at(const Place& start, std::size_t i) const {
    const HepMcValues::Particle& given = particles_[i];
    const bool is_primary = squared_radius(start) < kPrimaryRadiusCm * kPrimaryRadiusCm;
    const int parent = plain_.first_parent[plain_.particles[i].start];
    Particle particle{.vertex_z_cm = static_cast<float>(start.z),
                      .collision_time_bin = static_cast<float>(start.ct / kLightCmPerBin),
                      .vertex_x_cm = static_cast<float>(start.x),
                      .vertex_y_cm = static_cast<float>(start.y),
                      .pdg = given.pdg,
                      .primary = is_primary ? 1U : 0U,
                      .parent = parent == 0 ? Particle::kNone : plain_.particles[parent - 1].id,
                      .generator_id = plain_.particles[i].id};
    set_momentum(particle, given.px, given.py, given.pz);
    return particle;
  }

  PlainEvent plain_;
  std::vector<HepMcValues::Particle> particles_;
  /// The event's, and then each vertex's.
  std::vector<std::optional<Place>> places_;
};

bool is_needed(std::string_view line) {
  return line.starts_with("E ") || line.starts_with("U ") || line.starts_with("V ") ||
         line.starts_with("P ");
}

struct OpenEvent {
  int version;
  std::string place;
  HepMcCheck check;

  void add_to(Events& events, const LineReader& lines, bool with_decays,
              const DetectorShape& shape) && {
    std::optional<Event> event;
    in_context(place, [&] { event.emplace(std::move(check).finish()); });
    std::set<int> codes;
    for (std::size_t i = 0; i < event->size(); ++i) codes.insert(event->status(i));
    if (!codes.contains(kFinal) && codes.size() > codes.count(kBeam)) {
      throw InputError(fmt::format(
          "{}: no particle of the event has status 1, which marks the final state; they have {}",
          place, fmt::join(codes, ", ")));
    }
    std::size_t i = 0;
    try {
      for (; i < event->size(); ++i) event->add_particle_to(events, i, with_decays, shape);
    } catch (const InputError& error) {
      throw InputError(lines.place_of(event->line(i)) + ": " + error.what());
    }
    // Version 2 lists particles by vertex, in an order that depends on what wrote it.
    if (version == 2) {
      std::stable_sort(events.particles.begin() + events.start.back(), events.particles.end(),
                       [](const Particle& a, const Particle& b) {
                         return std::tie(b.pt_gev, b.phi_rad, b.eta, b.pdg) <
                                std::tie(a.pt_gev, a.phi_rad, a.eta, a.pdg);
                       });
    }
    for (std::size_t k = events.start.back(); k < events.particles.size(); ++k)
      events.particles[k].event = static_cast<std::int32_t>(events.start.size() - 1);
    link_parents(events.particles, events.start.back(), events.particles.size());
    events.start.push_back(events.particles.size());
  }
};

}  // namespace

Events read_hepmc_events(LineReader lines, bool with_decays, const DetectorShape& shape) {
  Events events;
  int version = 0;  // Set within a listing.
  std::optional<OpenEvent> event;
  while (const auto whole = lines.next()) {
    const std::string_view line = trim(*whole);
    const bool is_marker = line.starts_with("HepMC::");
    if (event && (is_marker || line.starts_with("E ")))
      std::exchange(event, std::nullopt).value().add_to(events, lines, with_decays, shape);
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
    in_context(lines.place(), [&] { event->check.add(line, lines.line_number()); });
  }
  if (version != 0 || lines.line_number() == 0) {
    throw InputError(lines.name() + ": its listing has no end; the file seems to be truncated");
  }
  if (events.particles.empty() && events.invisible == 0)
    throw InputError(lines.name() +
                     ": it has no particle of status 1, which marks the final state");
  if (const std::optional<std::size_t> looped = own_ancestor(events.particles)) {
    const Particle& particle = events.particles[*looped];
    throw InputError(fmt::format("{}, event {}: particle {} descends from itself", lines.name(),
                                 particle.event, particle.generator_id));
  }
  return events;
}

}  // namespace driftlock::io
