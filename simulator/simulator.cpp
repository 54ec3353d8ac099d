#include <driftlock/simulator/simulator.hpp>

#include <driftlock/core/errors.hpp>
#include <driftlock/core/settings_text.hpp>
#include <driftlock/simulator/model.hpp>

#include <fmt/core.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>

namespace driftlock::simulator {
namespace {

Settings checked(Settings settings) {
  validate(settings);
  const SimSettings& sim = settings.sim;
  if (sim.pt_mean < sim.pt_min) {
    throw InputError(fmt::format("sim.ptMean is {}, below sim.ptMin, {}", sim.pt_mean, sim.pt_min));
  }
  if (sim.eta[0] > sim.eta[1] || sim.phi[0] > sim.phi[1]) {
    throw InputError("sim.eta and sim.phi must each give the lower end first");
  }
  int& last_bin = settings.run.last_time_bin;
  if (last_bin == kAutomaticLastTimeBin) {
    last_bin =
        std::min(static_cast<int>(sim.collision_span) + kBinsAfterCollision, kMaxLastTimeBin);
  }
  if (sim.collision_span > static_cast<float>(last_bin)) {
    throw InputError(fmt::format(
        "sim.collisionSpan is {}, but must not exceed run.lastTimeBin, {} (0 means triggered)",
        sim.collision_span, last_bin));
  }
  return settings;
}

/// A particle's passages, and where each crosses rows.
struct Flight {
  std::vector<Passage> passages;
  std::vector<HostArray<Crossing>> crossings;
};

void simulate_sector(std::uint32_t sector, ConstSpan<Particle> particles, Span<Flight> flights,
                     const Gas& gas, const Conditions& conditions, Span<RowDigits> rows) {
  const Settings& settings = conditions.settings;
  RowAvalanches avalanches;
  for (Flight& flight : flights) {
    for (std::size_t i = 0; i < flight.passages.size(); ++i) {
      const Passage& passage = flight.passages[i];
      if (passage.sector != sector) continue;
      const Particle& particle = particles[passage.particle];
      Stretch stretch = trace(passage, particle, settings.run);
      distort(stretch, sector, conditions.calibration.distortion);
      const std::vector<RowCrossing> crossings =
          find_crossings(stretch, sector, particle, settings.run);
      for (const RowCrossing& c : crossings) flight.crossings[i].push_back(c.crossing);
      if (settings.sim.by_electron) {
        gas.ionise(stretch, sector, particle, avalanches);
      } else {
        gas.ionise(stretch, crossings, particle, avalanches);
      }
    }
  }
  for (std::uint32_t row = 0; row < kRows; ++row) {
    rows[row] = digitise(avalanches[row], sector * kRows + row, conditions);
  }
}

Digits join(Span<RowDigits> rows) {
  Digits digits;
  std::size_t labels = 0;
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    digits.row_start[row] = static_cast<std::uint32_t>(rows[row].cell.size());
    labels += rows[row].labels.value.size();
  }
  counts_to_starts(digits.row_start);
  digits.cell.reserve(digits.row_start.back());
  digits.charge_adc.reserve(digits.row_start.back());
  digits.labels.start.reserve(digits.row_start.back() + std::size_t{1});
  digits.labels.value.reserve(labels);
  for (RowDigits& row : rows) {
    digits.cell.insert(digits.cell.end(), row.cell.begin(), row.cell.end());
    digits.charge_adc.insert(digits.charge_adc.end(), row.charge_adc.begin(), row.charge_adc.end());
    digits.labels.append(row.labels);
    row = {};
  }
  return digits;
}

}  // namespace

Frame simulate(const Settings& requested, const Calibration& given) {
  const Settings settings = checked(requested);
  validate(given);
  const Conditions conditions{settings, draw_imperfections(settings.sim, given)};
  Truth truth{generate_particles(settings), {}};
  std::vector<Flight> flights(truth.particles.size());
  std::vector<RowDigits> rows(kGlobalRows);
  const Gas gas(settings);

  const int threads = settings.processing.threads;
  tbb::task_arena(threads > 0 ? threads : tbb::task_arena::automatic).execute([&] {
    tbb::parallel_for(std::size_t{0}, flights.size(), [&](std::size_t i) {
      flights[i].passages = fly(truth.particles[i], i, settings.run);
      flights[i].crossings.resize(flights[i].passages.size());
    });
    tbb::parallel_for(0U, kSectors, [&](std::uint32_t sector) {
      simulate_sector(sector, truth.particles, flights, gas, conditions,
                      {&rows[std::size_t{sector} * kRows], kRows});
    });
  });

  for (std::size_t i = 0; i < flights.size(); ++i) {
    for (const HostArray<Crossing>& crossings : flights[i].crossings) {
      truth.crossings.insert(truth.crossings.end(), crossings.begin(), crossings.end());
      truth.particles[i].rows_crossed += crossings.size();
    }
  }
  return {.conditions = conditions, .truth = std::move(truth), .digits = join(rows)};
}

}  // namespace driftlock::simulator
