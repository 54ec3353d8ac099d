#include "src/io/particles/particle_files.hpp"

#include <driftlock/base/errors.hpp>
#include <driftlock/core/lists.hpp>
#include "src/base/portable_math.hpp"
#include "src/base/text.hpp"
#include "src/core/particles/decay_modes.hpp"
#include "src/core/particles/particle_lists.hpp"
#include "src/core/species.hpp"
#include "src/io/csv/csv_reader.hpp"
#include "src/io/particles/listed_families.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <map>

namespace driftlock::io {
namespace {

class ParticleCsv {
 public:
  explicit ParticleCsv(LineReader lines)
      : csv_(std::move(lines), {{"px", "py", "pz"}, {"pt", "phi", "eta"}}) {
    if (!pdg_ && !charge_) csv_.fail("there must be a column 'pdg' or 'charge'");
    if (parent_ && !id_)
      csv_.fail("the column 'parent' needs a column 'id', whose values it names");
    for (const std::string& name : csv_.unused_columns()) refuse_if_meant(name);
  }

  Events read(bool with_decays) {
    Events events{.have_times = t0_.has_value(),
                  .have_vertices = z_.has_value(),
                  .ignored_columns = csv_.unused_columns()};
    std::map<std::string, std::int32_t, std::less<>> number_of;
    ListedFamilies families;
    while (csv_.next()) {
      if (status_ && csv_.integer(*status_, INT32_MIN, INT32_MAX) != 1)
        csv_.fail("the status is not 1; list only the final state, or mark it with status 1");
      Particle particle = read_particle();
      const auto name = event_ ? std::string(csv_.text(*event_)) : std::string();
      if (event_ && name.empty()) csv_.fail("the event is blank; give it on every line");
      particle.event = number_of.emplace(name, number_of.size()).first->second;
      in_context(csv_.lines().place(), [&] {
        add_particle(events, particle, with_decays);
        if (parent_) families.add(particle, csv_.lines().line_number());
      });
    }
    if (number_of.empty()) csv_.fail("no particle follows the header");

    // An event's lines need not follow one another.
    events.start.assign(number_of.size() + 1, 0);
    for (const Particle& particle : events.particles) ++events.start[particle.event];
    counts_to_starts(events.start);
    HostArray<std::uint32_t> next = events.start;
    HostArray<Particle> sorted(events.particles.size());
    for (const Particle& particle : events.particles) sorted[next[particle.event]++] = particle;
    events.particles = std::move(sorted);
    if (parent_) families.link(events, csv_.lines());
    return events;
  }

 private:
  using Column = std::optional<std::size_t>;

  Column first_of(const CsvReader::Names& names) {
    Column column;
    for (auto name = names.begin(); name != names.end() && !column; ++name)
      column = csv_.optional_column(*name);
    return column;
  }

  /// A column that may be a missing one under another name would change the frame.
  void refuse_if_meant(const std::string& name) const {
    struct Meaning {
      const char* column;
      bool is_given;
      CsvReader::Names words;
    };
    const std::array<Meaning, 8> meanings{
        {{"vertex_x", x_.has_value(), {"x", "vx", "x0", "xprod", "prodx", "vtxx"}},
         {"vertex_y", y_.has_value(), {"y", "vy", "y0", "yprod", "prody", "vtxy"}},
         {"vertex_z", z_.has_value(), {"z", "vz", "z0", "zprod", "prodz", "vtxz", "zvtx"}},
         {"t0", t0_.has_value(), {"t", "vt", "t0", "time", "timestamp", "tprod", "prodt"}},
         {"event",
          event_.has_value(),
          {"event", "evt", "ev", "ievt", "iev", "ievent", "eventid", "eventnumber", "collision",
           "entry"}},
         {"pdg", pdg_.has_value(), {"pdg", "pid", "pdgcode", "species", "m", "mass"}},
         {"primary", primary_.has_value(), {"primary", "isprimary", "secondary"}},
         {"status", status_.has_value(), {"status", "statuscode", "final", "isfinal"}}}};
    std::string spaced = name;
    std::ranges::replace_if(
        spaced, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
    const std::vector<std::string_view> words = split(spaced, ' ');
    const bool is_of_truth = name.starts_with("entry_");
    std::vector<std::string> missing;
    for (const Meaning& each : meanings) {
      if (each.is_given || is_of_truth) continue;
      missing.emplace_back(each.column);
      if (std::ranges::find_first_of(words, each.words) != words.end()) refuse(name, each.column);
    }
    // Short names are all near to each other.
    const std::optional<std::string> near = closest_spelling(name, missing);
    if (near && near->size() > 3 && name.size() > 3 && name[0] == near->front())
      refuse(name, *near);
  }

  [[noreturn]] void refuse(const std::string& name, const std::string& column) const {
    csv_.fail(fmt::format("the column {} may stand for '{}'; give it that name, or remove it",
                          quoted_excerpt(name), column));
  }

  [[nodiscard]] float or_zero(Column column) const { return column ? csv_.finite(*column) : 0; }

  [[nodiscard]] std::int32_t id_in(Column column) const {
    if (!column || csv_.is_missing(*column)) return Particle::kNone;
    return static_cast<std::int32_t>(csv_.integer(*column, Particle::kNone, INT32_MAX));
  }

  [[nodiscard]] std::int32_t read_pdg() const {
    const auto pdg =
        static_cast<std::int32_t>(pdg_ ? csv_.integer(*pdg_, -INT32_MAX, INT32_MAX) : 0);
    if (!charge_) return pdg;
    const auto charge = static_cast<std::int32_t>(csv_.integer(*charge_, -100, 100));
    if (pdg == 0 && std::abs(charge) > 1)
      csv_.fail(fmt::format("a charge of {} needs a PDG code", charge));
    if (pdg == 0) return charge == 0 ? kNeutralPion : charge * kPion;
    if (const auto species = species_of(pdg); species && species->charge != charge) {
      csv_.fail(
          fmt::format("the charge is {}, but PDG code {} has {}", charge, pdg, species->charge));
    }
    return pdg;
  }

  [[nodiscard]] Particle read_particle() const {
    Particle particle{.vertex_z_cm = or_zero(z_),
                      .collision_time_bin = or_zero(t0_),
                      .vertex_x_cm = or_zero(x_),
                      .vertex_y_cm = or_zero(y_),
                      .pdg = read_pdg(),
                      .primary = primary_ ? csv_.up_to(*primary_, 1U) : 1,
                      .flight_cm = or_zero(flight_),
                      .parent = id_in(parent_),
                      .generator_id = id_in(id_)};
    if (particle.flight_cm < 0) csv_.fail("flight is negative");
    if (csv_.layout() == 0) {
      set_momentum(particle, csv_.finite(0), csv_.finite(1), csv_.finite(2));
      return particle;
    }
    particle.pt_gev = csv_.finite(0);
    particle.phi_rad = csv_.finite(1);
    particle.eta = csv_.finite(2);
    if (particle.pt_gev < 0) csv_.fail("pt is negative");
    if (std::fabs(particle.phi_rad) > 4 * portable::kPi) {
      csv_.fail(
          fmt::format("phi is {}, beyond two turns; it must be in radians", particle.phi_rad));
    }
    return particle;
  }

  CsvReader csv_;
  Column pdg_ = first_of({"pdg", "pdg_id", "pdgid", "pid"}), charge_ = first_of({"charge"});
  Column event_ = first_of({"event", "event_id"}), t0_ = first_of({"t0"});
  Column x_ = first_of({"vertex_x", "vx"}), y_ = first_of({"vertex_y", "vy"});
  Column z_ = first_of({"vertex_z", "vz"}), primary_ = first_of({"primary"});
  Column flight_ = first_of({"flight"}), status_ = first_of({"status"});
  Column id_ = first_of({"id"}), parent_ = first_of({"parent", "parent_id"});
};

}  // namespace

void add_particle(Events& events, Particle particle, bool with_decays) {
  if (!std::isfinite(particle.pt_gev)) throw InputError("the momentum is not finite");
  if (!std::isfinite(particle.vertex_x_cm + particle.vertex_y_cm + particle.vertex_z_cm +
                     particle.collision_time_bin + particle.flight_cm))
    throw InputError("a vertex is out of range");
  const std::optional<Species> species = species_of(particle.pdg);
  if (particle.pt_gev < kLeastPtGev || std::fabs(particle.eta) > kMaxEta ||
      (species && species->charge == 0 && !(with_decays && has_daughters(particle.pdg)))) {
    ++events.invisible;
    return;
  }
  if (!species) {
    throw InputError(
        fmt::format("PDG code {} is not that of a long-lived particle or a nucleus", particle.pdg));
  }
  if (events.particles.size() == kMaxParticles) {
    throw InputError(fmt::format("there are more than {} particles", kMaxParticles));
  }
  particle.charge = species->charge;
  events.particles.push_back(particle);
}

Events read_events(const std::filesystem::path& path, bool with_decays,
                   const DetectorShape& shape) {
  LineReader lines(path);
  if (to_lower(path.filename().string()).find(".hepmc") != std::string::npos ||
      lines.continues_with("HepMC::"))
    return read_hepmc_events(std::move(lines), with_decays, shape);
  return ParticleCsv(std::move(lines)).read(with_decays);
}

}  // namespace driftlock::io
