#include <driftlock/simulator/simulator.hpp>

#include <driftlock/core/slices.hpp>
#include "simulator/signal.hpp"
#include "src/base/team.hpp"
#include "src/core/particles/particle_lists.hpp"

#include <fmt/core.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

constexpr std::size_t kParticlesPerBatch = 4096;

/// A triggered frame is read out like a continuous one that ends with the drift.
Conditions as_read_out(Conditions conditions, const Given& given) {
  RunSettings& run = conditions.settings.run;
  if (run.last_time_bin != kTriggered) return conditions;
  run.last_time_bin = given.last_triggered_bin > 0 ? given.last_triggered_bin
                                                   : bins_after_collision(conditions.settings);
  if (const int limit = ClusterSettings().fragment_length; run.last_time_bin >= limit) {
    throw InputError(
        fmt::format("run.driftPerBin and run.timeOrigin make a full drift of {} cm last {} bins, "
                    "but a triggered "
                    "frame has {} at most; run.lastTimeBin=-1 makes it continuous",
                    conditions.settings.detector.drift_length, run.last_time_bin + 1, limit));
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
  /// Adds the daughters and the crossings to the truth, and what the flights tell of the particles.
  Flights(Conditions conditions, Truth& truth)
      : conditions_(std::move(conditions)),
        team_(conditions_.settings.processing.threads),
        layout_(conditions_.settings.detector),
        gas_(conditions_.settings, layout_) {
    if (!conditions_.settings.sim.full_flight) helices_ = truth.particles;
    std::vector<HostArray<Crossing>> crossings;
    std::vector<float> delays_bins(truth.particles.size());
    team_.run([&] {
      while (!delays_bins.empty())
        delays_bins = fly_generation(truth.particles, delays_bins, crossings);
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
      for_each_index(layout_.rows, [&](std::uint32_t row) {
        rows[row] =
            Induction(avalanches[row], layout_.row[row], time_bins_of(settings), settings.sim)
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
            : trace_helix(passage, helices_[passage.particle], conditions_.settings.run, layout_);
    distort(stretch, passage.sector, conditions_.calibration.distortion, layout_);
    return stretch;
  }

  [[nodiscard]] Journey journey_of(Particle& particle, std::uint32_t index,
                                   float delay_bins) const {
    const Settings& settings = conditions_.settings;
    if (particle.charge == 0)
      return {{}, fly_straight(particle, index, delay_bins, settings, layout_)};
    if (!settings.sim.full_flight) return {fly_helix(particle, index, settings.run, layout_), {}};
    return fly_through_matter(particle, index, delay_bins, settings, layout_);
  }

  std::optional<Ending> fly(Particle& particle, std::uint32_t index, float delay_bins,
                            BySector& passages, HostArray<Crossing>& crossings) const {
    checkpoint();
    const std::size_t before = crossings.size();
    const Journey journey = journey_of(particle, index, delay_bins);
    for (const Passage& passage : journey.passages) {
      passages[passage.sector].push_back(passage);
      for (const Deposit& each :
           find_crossings(trace(passage), passage.sector, conditions_.settings, layout_))
        crossings.push_back(each.centre);
    }
    particle.rows_crossed = crossings.size() - before;
    if (journey.ending)
      particle.flight_cm = std::max(static_cast<float>(journey.ending->path_cm), kPromptFlightCm);
    return journey.ending;
  }

  /// Flies the last particles of the list, each of which starts with a delay after its collision.
  /// Appends their daughters in the order of the parents, and returns the daughters' delays.
  std::vector<float> fly_generation(HostArray<Particle>& particles,
                                    const std::vector<float>& delays_bins,
                                    std::vector<HostArray<Crossing>>& crossings) {
    const std::size_t first = particles.size() - delays_bins.size();
    const std::size_t first_batch = batches_.size();
    const std::size_t count = round_up(delays_bins.size(), kParticlesPerBatch) / kParticlesPerBatch;
    batches_.resize(first_batch + count);
    crossings.resize(first_batch + count);
    std::vector<std::vector<std::pair<Particle, float>>> born(count);
    for_each_index(count, [&](std::size_t batch) {
      BySector& passages = batches_[first_batch + batch];
      const std::size_t end = std::min(first + (batch + 1) * kParticlesPerBatch, particles.size());
      for (std::size_t i = first + batch * kParticlesPerBatch; i < end; ++i) {
        const std::optional<Ending> ending =
            fly(particles[i], i, delays_bins[i - first], passages, crossings[first_batch + batch]);
        if (!ending) continue;
        for (const Particle& daughter :
             daughters_of(particles[i], i, ending->state, conditions_.settings.sim))
          born[batch].emplace_back(daughter, ending->delay_bins);
      }
      for (std::vector<Passage>& some : passages) some.shrink_to_fit();
    });
    std::vector<float> next_delays_bins;
    for (const auto& some : born) {
      for (const auto& [daughter, delay_bins] : some) {
        append_particle(particles, daughter);
        next_delays_bins.push_back(delay_bins);
      }
    }
    return next_delays_bins;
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
    for_each_index(layout_.rows, [&](std::uint32_t row) {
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
    if (sector >= layout_.sectors()) return;
    RowAvalanches avalanches = avalanches_of(sector);
    std::array<std::vector<float>, kChambers> lowered;
    for_each_index(kChambers, [&](std::uint32_t chamber) {
      lowered[chamber] = common_mode(avalanches, chamber, conditions_.settings, layout_);
    });
    for_each_index(layout_.rows, [&](std::uint32_t row) {
      const std::vector<Avalanche> own = std::move(avalanches[row]);
      rows[row] = digitise(own, sector * kRows + row, conditions_, layout_,
                           lowered[layout_.chamber_of(row)]);
    });
  }

  Conditions conditions_;
  mutable Team team_;
  Layout layout_;
  Gas gas_;
  HostArray<Particle> helices_;
  std::vector<BySector> batches_;
  std::array<std::size_t, kSectors> crossings_{};
};

}  // namespace

Frame simulate_on_demand(const Settings& requested, const Given& given) {
  const Settings settings = checked(requested);
  const Detector detector(settings.detector);
  validate(given.calibration, detector);
  check_given(given.particles, settings.sim, detector);
  const Conditions conditions{settings,
                              draw_imperfections(settings.sim, given.calibration, detector)};
  Truth truth{settings.sim.given_particles ? given.particles : generate_primaries(settings), {}};
  if (settings.sim.decays && !settings.sim.given_particles)
    add_neutral_primaries(truth.particles, settings.sim);
  add_secondaries(truth.particles, settings.sim, detector);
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
