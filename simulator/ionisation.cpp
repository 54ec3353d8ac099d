#include <driftlock/core/portable_math.hpp>
#include <driftlock/simulator/model.hpp>
#include <driftlock/simulator/random.hpp>

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

constexpr double kPionMassGev = 0.13957;
constexpr double kCollisionsPerCm = 14;
/// The share of the electrons that the GEM stack amplifies.
constexpr double kAmplified = 0.528;

/// Entry n is the probability that a collision frees at most n + 1 electrons. Its energy follows
/// E^-2.2 from 20.77 eV to 10 keV, and each further electron costs 37.3 eV.
const std::vector<double>& electrons_per_collision() {
  static const std::vector<double> cumulative = [] {
    const auto integral_to = [](double ev) { return 1 - portable::pow(ev / 20.77, -1.2); };
    std::vector<double> values;
    for (int n = 1; values.empty() || values.back() < 1; ++n) {
      values.push_back(integral_to(std::min(20.77 + 37.3 * n, 1e4)) / integral_to(1e4));
    }
    return values;
  }();
  return cumulative;
}

/// An amplified electron's gain over the mean of all electrons': a Polya distribution.
const Distribution& relative_gain() {
  static const Distribution distribution(0, 25, [](double gain) {
    return portable::pow(gain, 0.205) * portable::exp(-gain * 1.205 * kAmplified);
  });
  return distribution;
}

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
        const Settings& settings)
      : side_(side_sign(sector)),
        index_(index),
        sim_(settings.sim),
        bins_per_cm_(1 / settings.run.drift_per_bin),
        start_bin_(particle.collision_time_bin + settings.run.time_origin - kShapingDelayBins) {}

  [[nodiscard]] float length_from(const Vector3& point) const {
    return std::max(kPadPlaneZCm - side_ * point.z, 0.01F);
  }
  /// The probability that an electron is neither attached on the way nor lost in the GEMs.
  [[nodiscard]] double survival_from(const Vector3& point) const {
    return kAmplified * portable::exp(-sim_.attachment * kMicrosecondsPerBin * length_from(point) *
                                      bins_per_cm_);
  }

  void carry(const Vector3& from, Random& random, RowAvalanches& rows) const {
    static const RowFinder row_under;
    const float length = length_from(from);
    const float spread = std::sqrt(length);
    const float x = from.x + sim_.diffusion[0] * spread * gaussian_(random);
    const float y = from.y + sim_.diffusion[0] * spread * gaussian_(random);
    const float drift = std::max(length + sim_.diffusion[1] * spread * gaussian_(random), 0.0F);
    const float amplitude = sim_.gain * gain_(random);
    const std::uint32_t row = row_under(x);
    if (row == kRows) return;
    const RowGeometry& geometry = geometry_[row];
    const float pad = side_ * y / geometry.pad_width_cm + static_cast<float>(geometry.pads - 1) / 2;
    rows[row].push_back({pad, start_bin_ + drift * bins_per_cm_, amplitude, index_});
  }

 private:
  float side_;
  std::uint32_t index_;
  SimSettings sim_;
  float bins_per_cm_, start_bin_;
  const Distribution& gaussian_ = gaussian();
  const Distribution& gain_ = relative_gain();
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

void ionise(const Stretch& stretch, std::uint32_t sector, const Particle& particle,
            const Settings& settings, RowAvalanches& rows) {
  const double path_per_transverse =
      (portable::exp(particle.eta) + portable::exp(-particle.eta)) / 2;
  const double beta_gamma = particle.pt_gev * path_per_transverse / kPionMassGev;
  const auto steps_per_collision =
      static_cast<float>(1 / (kCollisionsPerCm * relative_ionisation(beta_gamma) *
                              path_per_transverse * Stretch::kStepCm));
  const Drift drift(sector, stretch.particle, particle, settings);
  const std::vector<double>& at_most = electrons_per_collision();
  const Distribution& free_path = exponential();

  // Collisions are a Poisson process along the path, so they cannot beat against the rows.
  Random random(settings.sim.seed, Purpose::kIonisation, stretch.particle, stretch.first_step);
  float share = steps_per_collision * free_path(random);
  for (std::size_t step = 0; step + 1 < stretch.points.size(); ++step) {
    const Vector3& a = stretch.points[step];
    const Vector3& b = stretch.points[step + 1];
    const double survival = drift.survival_from(a);
    while (share < 1) {
      const Vector3 at{a.x + share * (b.x - a.x), a.y + share * (b.y - a.y),
                       a.z + share * (b.z - a.z)};
      const double energy_rank = random.uniform();
      for (std::size_t n = 0; n == 0 || energy_rank > at_most[n - 1]; ++n) {
        if (random.uniform() < survival) drift.carry(at, random, rows);
      }
      share += steps_per_collision * free_path(random);
    }
    share -= 1;
  }
}

}  // namespace driftlock::simulator
