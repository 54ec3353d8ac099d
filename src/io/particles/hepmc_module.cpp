#include "src/io/particles/hepmc_module.hpp"

#include <HepMC3/GenEvent.h>
#include <HepMC3/GenParticle.h>
#include <HepMC3/GenVertex.h>
#include <HepMC3/ReaderAscii.h>

#include <sstream>

namespace driftlock::io {
namespace {

/// The library's `set_units` would leave the event's own position as it is.
void add_piece(HepMC3::GenEvent& piece, HepMcValues& values) {
  const auto in_cm = [&](HepMC3::FourVector place) {
    HepMC3::Units::convert(place, piece.length_unit(), HepMC3::Units::CM);
    return HepMcValues::Place{place.x(), place.y(), place.z(), place.t()};
  };
  if (values.places.empty()) values.places.emplace_back(in_cm(piece.event_pos()));
  for (const HepMC3::GenVertexPtr& vertex : piece.vertices()) {
    values.places.push_back(vertex->has_set_position() ? std::optional(in_cm(vertex->position()))
                                                       : std::nullopt);
  }
  for (const HepMC3::GenParticlePtr& particle : piece.particles()) {
    HepMC3::FourVector momentum = particle->momentum();
    HepMC3::Units::convert(momentum, piece.momentum_unit(), HepMC3::Units::GEV);
    values.particles.push_back(
        {particle->pid(), particle->status(), momentum.px(), momentum.py(), momentum.pz()});
  }
}

}  // namespace
}  // namespace driftlock::io

void driftlock_read_hepmc(const std::string& text, std::size_t pieces,
                          driftlock::io::HepMcValues& values) {
  HepMC3::Setup::set_print_errors(false);
  HepMC3::Setup::set_print_warnings(false);
  HepMC3::Setup::set_debug_level(0);
  // The reader needs to see the next event begin.
  std::istringstream stream(text + "E\n");
  HepMC3::ReaderAscii reader(stream);
  for (std::size_t i = 0; i < pieces; ++i) {
    HepMC3::GenEvent piece;
    if (reader.read_event(piece)) driftlock::io::add_piece(piece, values);
  }
}
