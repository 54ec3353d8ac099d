#include <driftlock/io/particle_files.hpp>

#include <driftlock/core/errors.hpp>
#include <driftlock/core/lists.hpp>
#include <driftlock/core/portable_math.hpp>
#include <driftlock/core/species.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/io/csv_reader.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace driftlock::io {
namespace {

/// Newton's method, as the maths library's last bit differs between machines.
double azimuth_of(double x, double y, double length) {
  double angle = std::fabs(x) > std::fabs(y) ? (x > 0 ? 0 : 2) : (y > 0 ? 1 : 3);
  angle *= portable::kPi / 2;
  for (int step = 0; step < 4; ++step) {
    const portable::SinCos guess = portable::sin_cos(angle);
    angle += (y * guess.cos - x * guess.sin) / length;
  }
  return angle < 0 ? angle + 2 * portable::kPi : angle;
}

bool is_hepmc(const std::filesystem::path& path) {
  if (to_lower(path.filename().string()).find(".hepmc") != std::string::npos) return true;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored))
    return false;  // Reading would drain a pipe.
  LineReader lines(path);
  std::optional<std::string_view> line = lines.next();
  while (line && trim(*line).empty()) line = lines.next();
  return line && line->starts_with("HepMC::");
}

class ParticleCsv {
 public:
  explicit ParticleCsv(const std::filesystem::path& path)
      : csv_(path, {{"px", "py", "pz"}, {"pt", "phi", "eta"}}) {
    if (!pdg_ && !charge_) csv_.fail("there must be a column 'pdg' or 'charge'");
  }

  Events read() {
    Events events{.have_times = t0_.has_value(),
                  .have_vertices = z_.has_value(),
                  .ignored_columns = csv_.unused_columns()};
    std::map<std::string, std::uint32_t, std::less<>> number_of;
    std::vector<std::uint32_t> event_of;
    while (csv_.next()) {
      const Particle particle = read_particle();
      in_context(csv_.lines().place(), [&] { add_particle(events, particle); });
      const auto name = event_ ? std::string(csv_.text(*event_)) : std::string();
      if (event_ && name.empty()) csv_.fail("the event is blank; give it on every line");
      event_of.resize(events.particles.size(),
                      number_of.emplace(name, number_of.size()).first->second);
    }

    // An event's lines need not follow one another.
    events.start.assign(number_of.size() + 1, 0);
    for (const std::uint32_t event : event_of) ++events.start[event];
    counts_to_starts(events.start);
    HostArray<std::uint32_t> next = events.start;
    HostArray<Particle> sorted(events.particles.size());
    for (std::size_t i = 0; i < sorted.size(); ++i)
      sorted[next[event_of[i]]++] = events.particles[i];
    events.particles = std::move(sorted);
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

  [[nodiscard]] float or_zero(Column column) const { return column ? csv_.finite(*column) : 0; }

  [[nodiscard]] std::int32_t read_pdg() const {
    const auto pdg =
        static_cast<std::int32_t>(pdg_ ? csv_.integer(*pdg_, -INT32_MAX, INT32_MAX) : 0);
    if (!charge_) return pdg;
    const auto charge = static_cast<std::int32_t>(csv_.integer(*charge_, -100, 100));
    if (pdg == 0 && std::abs(charge) > 1)
      csv_.fail(fmt::format("a charge of {} needs a PDG code", charge));
    constexpr std::int32_t kNeutralPion = 111;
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
                      .primary = primary_ ? csv_.up_to(*primary_, 1U) : 1};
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
};

}  // namespace

void set_momentum(Particle& particle, double px, double py, double pz) {
  const double pt = std::sqrt(px * px + py * py);
  particle.pt_gev = static_cast<float>(pt);
  if (!std::isfinite(particle.pt_gev) || !std::isfinite(pz * pz) || particle.pt_gev < kLeastPtGev)
    return;
  const double eta = portable::log((std::sqrt(pt * pt + pz * pz) + std::fabs(pz)) / pt);
  particle.eta = static_cast<float>(pz < 0 ? -eta : eta);
  particle.phi_rad = static_cast<float>(azimuth_of(px, py, pt));
}

void add_particle(Events& events, Particle particle) {
  const std::optional<Species> species = species_of(particle.pdg);
  if (!species) {
    throw InputError(
        fmt::format("PDG code {} is not that of a long-lived particle or a nucleus", particle.pdg));
  }
  if (!std::isfinite(particle.pt_gev)) throw InputError("the momentum is not finite");
  if (events.particles.size() == kMaxParticles) {
    throw InputError(fmt::format("there are more than {} charged particles", kMaxParticles));
  }
  particle.charge = species->charge;
  if (particle.charge == 0 || particle.pt_gev < kLeastPtGev || std::fabs(particle.eta) > kMaxEta) {
    ++events.invisible;
  } else {
    events.particles.push_back(particle);
  }
}

Events read_events(const std::filesystem::path& path) {
  return is_hepmc(path) ? read_hepmc_events(path) : ParticleCsv(path).read();
}

}  // namespace driftlock::io
