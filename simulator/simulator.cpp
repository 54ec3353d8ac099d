#include <driftlock/simulator/simulator.hpp>

#include <driftlock/core/settings_text.hpp>
#include <driftlock/core/slices.hpp>
#include "simulator/signal.hpp"
#include "src/base/team.hpp"
#include "src/core/species.hpp"

#include <fmt/core.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

constexpr std::size_t kParticlesPerBatch = 4096;

void check_source(const SimSettings& sim) {
  const auto require = [](bool condition, const std::string& message) {
    if (!condition) throw InputError(message);
  };
  require(sim.pt_mean >= sim.pt_min,
          fmt::format("sim.ptMean is {}, below sim.ptMin, {}", sim.pt_mean, sim.pt_min));
  require(sim.pt_tail == 0 || sim.pt_tail >= 5, "sim.ptTail must be 0, or at least 5");
  require(sim.eta[0] <= sim.eta[1] && sim.phi[0] <= sim.phi[1] &&
              sim.multiplicity[0] <= sim.multiplicity[1],
          "sim.eta, sim.phi and sim.multiplicity must each give the lower number first");
  require(sim.species[0] + sim.species[1] <= 1, "the shares of sim.species add up to more than 1");
  require(sim.tracks == 0 || sim.multiplicity[0] == 0,
          "sim.tracks and sim.multiplicity both give the number of particles; set one to 0, or use "
          "--tracks");
  require(sim.full_flight || sim.secondaries == Floats3{},
          "sim.secondaries start off the beam line, so they need sim.fullFlight");
}

void check_given(ConstSpan<Particle> particles, const SimSettings& sim) {
  if (particles.size() != (sim.given_particles ? static_cast<std::size_t>(sim.tracks) : 0)) {
    throw InputError(
        fmt::format("sim.givenParticles is {} and sim.tracks {}, but {} particles are given",
                    sim.given_particles, sim.tracks, particles.size()));
  }
  validate(Truth{{particles.begin(), particles.end()}});
  for (const Particle& p : particles) {
    const auto refuse = [&](const char* fault) {
      throw InputError(fmt::format("particle {}: {}", &p - particles.data(), fault));
    };
    const std::optional<Species> species = species_of(p.pdg);
    if (!species || species->charge == 0 || species->charge != p.charge)
      refuse("its PDG code is not that of a known species of its charge");
    if (!(std::fabs(p.eta) <= kMaxEta && std::fabs(p.phi_rad) < 100 && p.pt_gev >= kLeastPtGev &&
          std::isfinite(p.vertex_x_cm + p.vertex_y_cm + p.vertex_z_cm + p.collision_time_bin)))
      refuse("its vertex, time or momentum is out of range");
    if (!sim.full_flight && (p.vertex_x_cm != 0 || p.vertex_y_cm != 0))
      refuse("it starts off the beam line, so it needs sim.fullFlight");
  }
}

Settings checked(Settings settings) {
  validate(settings);
  const SimSettings& sim = settings.sim;
  check_source(sim);
  int& last_bin = settings.run.last_time_bin;
  if (last_bin == kAutomaticLastTimeBin) {
    last_bin = std::min(static_cast<int>(sim.collision_span) + bins_after_collision(settings.run),
                        kMaxLastTimeBin);
  }
  if (sim.collision_span > static_cast<float>(last_bin)) {
    throw InputError(fmt::format(
        "sim.collisionSpan is {}, but must not exceed run.lastTimeBin, {} (0 means triggered)",
        sim.collision_span, last_bin));
  }
  return settings;
}

/// A triggered frame is read out like a continuous one that ends with the drift.
Conditions as_read_out(Conditions conditions, const Given& given) {
  RunSettings& run = conditions.settings.run;
  if (run.last_time_bin != kTriggered) return conditions;
  run.last_time_bin =
      given.last_triggered_bin > 0 ? given.last_triggered_bin : bins_after_collision(run);
  if (const int limit = ClusterSettings().fragment_length; run.last_time_bin >= limit) {
    throw InputError(fmt::format(
        "run.driftPerBin and run.timeOrigin make a full drift last {} bins, but a triggered frame "
        "has {} at most; run.lastTimeBin=-1 makes it continuous",
        run.last_time_bin + 1, limit));
  }
  return conditions;
}

Digits join(Span<RowDigits> rows, std::uint32_t first_row) {
  Digits digits;
  HostArray<std::uint32_t> label_start(rows.size() + 1);
  for (std::uint32_t i = 0; i < rows.size(); ++i) {
    digits.row_start[first_row + i] = static_cast<std::uint32_t>(rows[i].cell.size());
    label_start[i] = rows[i].labels.value.size();
  }
  counts_to_starts(digits.row_start);
  counts_to_starts(label_start);
  digits.cell.resize(digits.row_start.back());
  digits.charge_adc.resize(digits.row_start.back());
  digits.labels.start.resize(digits.row_start.back() + std::size_t{1});
  digits.labels.start.back() = label_start.back();
  digits.labels.value.resize(label_start.back());
  for_each_index(rows.size(), [&](std::size_t i) {
    const RowDigits row = std::move(rows[i]);
    const std::uint32_t first = digits.row_start[first_row + i];
    std::copy(row.cell.begin(), row.cell.end(), digits.cell.begin() + first);
    std::copy(row.charge_adc.begin(), row.charge_adc.end(), digits.charge_adc.begin() + first);
    std::transform(row.labels.start.begin(), row.labels.start.end() - 1,
                   digits.labels.start.begin() + first,
                   [&](std::uint32_t start) { return start + label_start[i]; });
    std::copy(row.labels.value.begin(), row.labels.value.end(),
              digits.labels.value.begin() + label_start[i]);
  });
  return digits;
}

/// The flights of a frame's particles, from which any sector's digits can be made.
class Flights final : public DigitSource {
 public:
  /// Adds the crossings to the truth, and what the flights tell of the particles.
  Flights(Conditions conditions, Truth& truth)
      : conditions_(std::move(conditions)),
        team_(conditions_.settings.processing.threads),
        gas_(conditions_.settings),
        batches_(round_up(truth.particles.size(), kParticlesPerBatch) / kParticlesPerBatch) {
    if (!conditions_.settings.sim.full_flight) helices_ = truth.particles;
    std::vector<HostArray<Crossing>> crossings(batches_.size());
    team_.run([&] {
      for_each_index(batches_.size(), [&](std::size_t batch) {
        const std::size_t end = std::min((batch + 1) * kParticlesPerBatch, truth.particles.size());
        for (std::size_t i = batch * kParticlesPerBatch; i < end; ++i)
          fly(truth.particles[i], i, batches_[batch], crossings[batch]);
        for (std::vector<Passage>& passages : batches_[batch]) passages.shrink_to_fit();
      });
    });
    std::size_t total = 0;
    for (const HostArray<Crossing>& some : crossings) total += some.size();
    truth.crossings.reserve(total);
    for (HostArray<Crossing>& some : crossings) {
      for (const Crossing& crossing : some) ++crossings_[crossing.sector];
      truth.crossings.insert(truth.crossings.end(), some.begin(), some.end());
      some = HostArray<Crossing>();
    }
  }

  [[nodiscard]] std::size_t estimate(std::uint32_t sector) const override {
    constexpr std::size_t kDigitsPerCrossing = 7;
    return kDigitsPerCrossing * crossings_[sector];
  }

  [[nodiscard]] Digits sectors(std::uint32_t first, std::uint32_t end) const override {
    return team_.result_of([&] { return make(first, end); });
  }

  /// Other threads make the next sector while the visitor has this one.
  void for_each_sector(const SectorVisitor& visit) const override {
    team_.run([&] {
      Digits next = make(0, 1);
      for (std::uint32_t sector = 0; sector < kSectors; ++sector) {
        Digits current = std::exchange(next, {});
        tbb::task_group ahead;
        if (sector + 1 < kSectors) ahead.run([&] { next = make(sector + 1, sector + 2); });
        ahead.run_and_wait([&] { visit(sector, std::move(current)); });
      }
    });
  }

  [[nodiscard]] std::vector<std::vector<Signal>> signals(std::uint32_t sector) const {
    std::vector<std::vector<Signal>> rows(kRows);
    const Settings& settings = conditions_.settings;
    team_.run([&] {
      const RowAvalanches avalanches = avalanches_of(sector);
      for_each_index(kRows, [&](std::uint32_t row) {
        rows[row] = Induction(avalanches[row], row_geometry()[row], time_bins_of(settings.run),
                              settings.sim)
                        .signals();
      });
    });
    return rows;
  }

 private:
  using BySector = std::array<std::vector<Passage>, kSectors>;

  [[nodiscard]] Stretch trace(const Passage& passage) const {
    Stretch stretch =
        conditions_.settings.sim.full_flight
            ? trace_arc(passage)
            : trace_helix(passage, helices_[passage.particle], conditions_.settings.run);
    distort(stretch, passage.sector, conditions_.calibration.distortion);
    return stretch;
  }

  void fly(Particle& particle, std::uint32_t index, BySector& passages,
           HostArray<Crossing>& crossings) const {
    const Settings& settings = conditions_.settings;
    checkpoint();
    const std::size_t before = crossings.size();
    for (const Passage& passage : settings.sim.full_flight
                                      ? fly_through_matter(particle, index, settings)
                                      : fly_helix(particle, index, settings.run)) {
      passages[passage.sector].push_back(passage);
      for (const Deposit& each : find_crossings(trace(passage), passage.sector, settings.run))
        crossings.push_back(each.centre);
    }
    particle.rows_crossed = crossings.size() - before;
  }

  [[nodiscard]] Digits make(std::uint32_t first, std::uint32_t end) const {
    std::vector<RowDigits> rows(std::size_t{end - first} * kRows);
    for_each_index(end - first, [&](std::uint32_t i) {
      digitise_sector(first + i, {&rows[std::size_t{i} * kRows], kRows});
    });
    return join(rows, first * kRows);
  }

  [[nodiscard]] RowAvalanches avalanches_of(std::uint32_t sector) const {
    // A few large parts, so that each row's avalanches are in long runs.
    const std::size_t count = std::min<std::size_t>(batches_.size(), std::size_t{4} * team_.size());
    std::vector<RowAvalanches> parts(count);
    for_each_index(count, [&](std::size_t part) {
      for (std::size_t batch = part * batches_.size() / count;
           batch < (part + 1) * batches_.size() / count; ++batch) {
        for (const Passage& passage : batches_[batch][sector]) {
          checkpoint();
          gas_.ionise(trace(passage), sector, parts[part]);
        }
      }
    });
    RowAvalanches avalanches;
    for_each_index(kRows, [&](std::uint32_t row) {
      std::size_t total = 0;
      for (const RowAvalanches& part : parts) total += part[row].size();
      avalanches[row].reserve(total);
      for (RowAvalanches& part : parts) {
        const std::vector<Avalanche> some = std::move(part[row]);
        avalanches[row].insert(avalanches[row].end(), some.begin(), some.end());
      }
    });
    return avalanches;
  }

  void digitise_sector(std::uint32_t sector, Span<RowDigits> rows) const {
    RowAvalanches avalanches = avalanches_of(sector);
    std::array<std::vector<float>, kChambers> lowered;
    for_each_index(kChambers, [&](std::uint32_t chamber) {
      lowered[chamber] = common_mode(avalanches, chamber, conditions_.settings);
    });
    for_each_index(kRows, [&](std::uint32_t row) {
      const std::vector<Avalanche> own = std::move(avalanches[row]);
      rows[row] = digitise(own, sector * kRows + row, conditions_, lowered[chamber_of(row)]);
    });
  }

  Conditions conditions_;
  mutable Team team_;
  Gas gas_;
  HostArray<Particle> helices_;
  std::vector<BySector> batches_;
  std::array<std::size_t, kSectors> crossings_{};
};

}  // namespace

Frame simulate_on_demand(const Settings& requested, const Given& given) {
  const Settings settings = checked(requested);
  validate(given.calibration);
  check_given(given.particles, settings.sim);
  const Conditions conditions{settings, draw_imperfections(settings.sim, given.calibration)};
  Truth truth{settings.sim.given_particles ? given.particles : generate_primaries(settings), {}};
  add_secondaries(truth.particles, settings.sim);
  const Product<Digits> digits(
      std::make_shared<const Flights>(as_read_out(conditions, given), truth));
  return {.conditions = conditions, .truth = std::move(truth), .digits = digits};
}

SignalSource signals_of(const Frame& frame) {
  const Frame again = simulate_on_demand(frame.conditions.settings, provenance_of(frame));
  if (again.truth->host() != frame.truth->host())
    throw InputError("its truth is not what its settings simulate");
  return [flights = again.digits->resident<Flights>()](std::uint32_t sector) {
    return flights->signals(sector);
  };
}

Frame simulate(const Settings& settings, const Given& given) {
  Frame frame = simulate_on_demand(settings, given);
  frame.digits = frame.digits->detached();
  return frame;
}

}  // namespace driftlock::simulator
