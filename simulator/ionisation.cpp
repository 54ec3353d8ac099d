#include <driftlock/core/portable_math.hpp>
#include <driftlock/simulator/model.hpp>
#include <driftlock/simulator/random.hpp>

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

constexpr double kPionMassGev = 0.13957;

std::vector<double> tabulate_electrons(const SimSettings& sim) {
  const auto integral_to = [&](double ev) {
    return 1 - portable::pow(ev / 20.77, 1.0 - sim.energy_exponent);
  };
  const double limit_ev = 1000.0 * sim.energy_limit;
  // Energies start at 20.77 eV, and each electron after the first costs 37.3 eV.
  std::vector<double> at_most;
  for (int n = 1; at_most.empty() || at_most.back() < 1; ++n) {
    at_most.push_back(integral_to(std::min(20.77 + 37.3 * n, limit_ev)) / integral_to(limit_ev));
  }
  return at_most;
}

double path_per_transverse(const Particle& particle) {
  return (portable::exp(particle.eta) + portable::exp(-particle.eta)) / 2;
}

std::uint32_t chamber_of(std::uint32_t row) { return (row >= 63) + (row >= 97) + (row >= 127); }

/// The row under each 0.25 mm of x, or kRows. All row edges are multiples of that.
class RowFinder {
 public:
  RowFinder() {
    rows_.fill(kRows);
    for (std::uint32_t row = 0; row < kRows; ++row) {
      const RowGeometry& g = row_geometry()[row];
      std::fill(rows_.begin() + std::lround((g.x_cm - g.pad_height_cm / 2) * kSlotsPerCm),
                rows_.begin() + std::lround((g.x_cm + g.pad_height_cm / 2) * kSlotsPerCm), row);
    }
  }
  std::uint32_t operator()(float x_cm) const {
    return rows_[static_cast<std::size_t>(std::clamp(x_cm * kSlotsPerCm, 0.0F, kSlots - 1.0F))];
  }

 private:
  static constexpr float kSlotsPerCm = 40;
  static constexpr std::size_t kSlots = 10000;
  std::array<std::uint8_t, kSlots> rows_{};
};

/// Carries the electrons of one particle in one sector to the pads.
class Drift {
 public:
  Drift(std::uint32_t sector, std::uint32_t index, const Particle& particle,
        const Settings& settings, const Distribution& gain)
      : gain_(gain),
        side_(side_sign(sector)),
        index_(index),
        sim_(settings.sim),
        bins_per_cm_(1 / settings.run.drift_per_bin),
        start_bin_(particle.collision_time_bin + settings.run.time_origin - kShapingDelayBins) {}

  [[nodiscard]] float length_from(float z) const {
    return std::max(kPadPlaneZCm - side_ * z, 0.01F);
  }
  /// The share of the electrons that are not attached on the way.
  [[nodiscard]] double arriving_share(float z) const {
    return portable::exp(-sim_.attachment * kMicrosecondsPerBin * length_from(z) * bins_per_cm_);
  }

  void carry_cloud(const RowCrossing& c, std::uint32_t electrons, Random& random,
                   RowAvalanches& rows) const {
    const RowGeometry& row = geometry_[c.crossing.row];
    const auto width_cm = [&](float diffusion, float slope) {
      const float extent = slope * row.pad_height_cm;
      return std::sqrt(diffusion * diffusion * length_from(c.z) + extent * extent / 12);
    };
    const float sigma_pads = width_cm(sim_.diffusion[0], c.dy_dx) / row.pad_width_cm;
    const float sigma_bins = width_cm(sim_.diffusion[1], c.dz_dx) * bins_per_cm_;

    // Uneven gains make the electrons count for fewer, by this factor.
    const float excess_noise = (1 + 1 / sim_.gain_shape) / sim_.amplified;
    const auto arriving = static_cast<float>(electrons * arriving_share(c.z));
    if (arriving <= 0) return;
    const float jitter = std::min(sim_.cloud_jitter * std::sqrt(excess_noise / arriving), 1.0F);
    const float pad = c.crossing.pad + sigma_pads * jitter * gaussian_(random);
    const float bin = c.crossing.time_bin + sigma_bins * jitter * gaussian_(random);
    const float charge = arriving + std::sqrt((excess_noise - 1) * arriving) * gaussian_(random);
    rows[c.crossing.row].push_back({pad, bin - kShapingDelayBins,
                                    sim_.gain[chamber_of(c.crossing.row)] * std::max(charge, 0.0F),
                                    index_, sigma_pads, sigma_bins});
  }

  void carry_electron(const Vector3& from, Random& random, RowAvalanches& rows) const {
    static const RowFinder row_under;
    const float length = length_from(from.z);
    const float spread = std::sqrt(length);
    const float x = from.x + sim_.diffusion[0] * spread * gaussian_(random);
    const float y = from.y + sim_.diffusion[0] * spread * gaussian_(random);
    const float drift = std::max(length + sim_.diffusion[1] * spread * gaussian_(random), 0.0F);
    const float gain = gain_(random) / sim_.amplified;
    const std::uint32_t row = row_under(x);
    if (row == kRows) return;
    const RowGeometry& geometry = geometry_[row];
    const float pad = side_ * y / geometry.pad_width_cm + static_cast<float>(geometry.pads - 1) / 2;
    rows[row].push_back(
        {pad, start_bin_ + drift * bins_per_cm_, sim_.gain[chamber_of(row)] * gain, index_});
  }

 private:
  const Distribution& gain_;
  float side_;
  std::uint32_t index_;
  SimSettings sim_;
  float bins_per_cm_, start_bin_;
  const Distribution& gaussian_ = gaussian();
  const std::array<RowGeometry, kRows>& geometry_ = row_geometry();
};

}  // namespace

double relative_ionisation(double beta_gamma) {
  beta_gamma = std::max(beta_gamma, 0.007);
  const double beta_term =
      portable::pow(beta_gamma / std::sqrt(1 + beta_gamma * beta_gamma), 2.05873);
  return 0.0820172 / beta_term *
         (9.94795 - beta_term - portable::log(8.97292e-5 + portable::pow(beta_gamma, -1.65272)));
}

Gas::Gas(const Settings& settings)
    : settings_(settings),
      electrons_at_most_(tabulate_electrons(settings.sim)),
      gain_(0, 13, [shape = double{settings.sim.gain_shape}](double gain) {
        return portable::pow(gain, shape - 1) * portable::exp(-gain * shape);
      }) {}

float Gas::collisions_per_cm(const Particle& particle) const {
  const double beta_gamma = particle.pt_gev * path_per_transverse(particle) / kPionMassGev;
  return static_cast<float>(settings_.sim.collisions_per_cm * relative_ionisation(beta_gamma));
}

std::uint32_t Gas::electrons_of_collision(Random& random) const {
  const double rank = random.uniform();
  std::uint32_t electrons = 1;
  while (rank > electrons_at_most_[electrons - 1]) ++electrons;
  return electrons;
}

void Gas::ionise(const Stretch& stretch, std::uint32_t sector, const Particle& particle,
                 RowAvalanches& rows) const {
  const auto steps_per_collision = static_cast<float>(
      1 / (collisions_per_cm(particle) * path_per_transverse(particle) * Stretch::kStepCm));
  const Drift drift(sector, stretch.particle, particle, settings_, gain_);
  const Distribution& free_path = exponential();

  // Collisions are a Poisson process along the path, so they cannot beat against the rows.
  Random random(settings_.sim.seed, Purpose::kIonisation, stretch.particle, stretch.first_step);
  float share = steps_per_collision * free_path(random);
  for (std::size_t step = 0; step + 1 < stretch.points.size(); ++step) {
    const Vector3& a = stretch.points[step];
    const Vector3& b = stretch.points[step + 1];
    const double survival = settings_.sim.amplified * drift.arriving_share(a.z);
    while (share < 1) {
      const Vector3 at{a.x + share * (b.x - a.x), a.y + share * (b.y - a.y),
                       a.z + share * (b.z - a.z)};
      for (std::uint32_t n = electrons_of_collision(random); n > 0; --n) {
        if (random.uniform() < survival) drift.carry_electron(at, random, rows);
      }
      share += steps_per_collision * free_path(random);
    }
    share -= 1;
  }
}

void Gas::ionise(const Stretch& stretch, ConstSpan<RowCrossing> crossings, const Particle& particle,
                 RowAvalanches& rows) const {
  if (crossings.empty()) return;
  const float density = collisions_per_cm(particle);
  const Drift drift(crossings[0].crossing.sector, stretch.particle, particle, settings_, gain_);
  const Distribution& free_path = exponential();
  Random random(settings_.sim.seed, Purpose::kIonisation, stretch.particle, stretch.first_step);
  for (const RowCrossing& c : crossings) {
    const float path_cm = row_geometry()[c.crossing.row].pad_height_cm *
                          std::sqrt(1 + c.dy_dx * c.dy_dx + c.dz_dx * c.dz_dx);
    std::uint32_t electrons = 0;
    float collisions_left = density * path_cm - free_path(random);
    while (collisions_left > 0) {
      electrons += electrons_of_collision(random);
      collisions_left -= free_path(random);
    }
    if (electrons > 0) drift.carry_cloud(c, electrons, random, rows);
  }
}

}  // namespace driftlock::simulator
