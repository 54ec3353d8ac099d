#include <driftlock/core/portable_math.hpp>
#include <driftlock/simulator/model.hpp>
#include <driftlock/simulator/random.hpp>

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

/// Carries the electrons of one particle in one sector to the pads.
class Drift {
 public:
  Drift(const Stretch& stretch, std::uint32_t sector, const Settings& settings,
        const Distribution& gain)
      : gain_(gain),
        side_(side_sign(sector)),
        index_(stretch.particle),
        sim_(settings.sim),
        bins_per_cm_(1 / settings.run.drift_per_bin),
        start_bin_(stretch.ioniser.time_bin + settings.run.time_origin - kShapingDelayBins) {}

  [[nodiscard]] float length_from(float z) const {
    return std::max(kPadPlaneZCm - side_ * z, 0.01F);
  }
  /// The share of the electrons that are not attached on the way.
  [[nodiscard]] double arriving_share(float z) const {
    return portable::exp(-sim_.attachment * kMicrosecondsPerBin * length_from(z) * bins_per_cm_);
  }

  void carry_cloud(const Deposit& c, std::uint32_t electrons, Random& random,
                   RowAvalanches& rows) const {
    const RowGeometry& row = geometry_[c.centre.row];
    const auto width_cm = [&](float diffusion, float extent) {
      return std::sqrt(diffusion * diffusion * length_from(c.z) + extent * extent / 12);
    };
    const float sigma_pads = width_cm(sim_.diffusion[0], c.extent_y_cm) / row.pad_width_cm;
    const float sigma_bins = width_cm(sim_.diffusion[1], c.extent_z_cm) * bins_per_cm_;

    // Uneven gains make the electrons count for fewer, by this factor.
    const float excess_noise = (1 + 1 / sim_.gain_shape) / sim_.amplified;
    const auto arriving = static_cast<float>(electrons * arriving_share(c.z));
    if (arriving <= 0) return;
    const float jitter = std::min(sim_.cloud_jitter * std::sqrt(excess_noise / arriving), 1.0F);
    const float pad = c.centre.pad + sigma_pads * jitter * gaussian_(random);
    const float bin = c.centre.time_bin + sigma_bins * jitter * gaussian_(random);
    const float charge = arriving + std::sqrt((excess_noise - 1) * arriving) * gaussian_(random);
    rows[c.centre.row].push_back({pad, bin - kShapingDelayBins,
                                  sim_.gain[chamber_of(c.centre.row)] * std::max(charge, 0.0F),
                                  index_, sigma_pads, sigma_bins});
  }

  void carry_electron(const Vector3& from, Random& random, RowAvalanches& rows) const {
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
  const SimSettings& sim_;
  float bins_per_cm_, start_bin_;
  const Distribution& gaussian_ = gaussian();
  const std::array<RowGeometry, kRows>& geometry_ = row_geometry();
};

float collisions_per_cm(const Stretch& stretch, const SimSettings& sim) {
  return static_cast<float>(sim.collisions_per_cm * stretch.ioniser.ionisation);
}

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
      yield_(settings.sim),
      gain_(0, 13, [shape = double{settings.sim.gain_shape}](double gain) {
        return portable::pow(gain, shape - 1) * portable::exp(-gain * shape);
      }) {}

void Gas::ionise(const Stretch& stretch, std::uint32_t sector, RowAvalanches& rows) const {
  if (settings_.sim.by_electron) return by_electron(stretch, sector, rows);
  by_cloud(stretch, sector, rows);
}

void Gas::by_electron(const Stretch& stretch, std::uint32_t sector, RowAvalanches& rows) const {
  const auto steps_per_collision = static_cast<float>(
      1 / (collisions_per_cm(stretch, settings_.sim) * stretch.ioniser.step_path_cm));
  const Drift drift(stretch, sector, settings_, gain_);
  const Distribution& free_path = exponential();

  // Collisions are a Poisson process along the path, so they cannot beat against the rows.
  Random random(settings_.sim, Purpose::kIonisation, stretch.particle, stretch.first_step);
  float share = steps_per_collision * free_path(random);
  for (std::size_t step = 0; step + 1 < stretch.points.size(); ++step) {
    const Vector3& a = stretch.points[step];
    const Vector3& b = stretch.points[step + 1];
    const double survival = settings_.sim.amplified * drift.arriving_share(a.z);
    while (share < 1) {
      const Vector3 at{a.x + share * (b.x - a.x), a.y + share * (b.y - a.y),
                       a.z + share * (b.z - a.z)};
      for (std::uint32_t n = yield_.of_collision(random); n > 0; --n) {
        if (random.uniform() < survival) drift.carry_electron(at, random, rows);
      }
      share += steps_per_collision * free_path(random);
    }
    share -= 1;
  }
}

void Gas::by_cloud(const Stretch& stretch, std::uint32_t sector, RowAvalanches& rows) const {
  const float density = collisions_per_cm(stretch, settings_.sim);
  const Drift drift(stretch, sector, settings_, gain_);
  Random random(settings_.sim, Purpose::kIonisation, stretch.particle, stretch.first_step);
  // The frozen benchmark frame depends on the way of a helix: whole crossings, and single
  // collisions.
  const bool is_helix = !settings_.sim.full_flight;
  for (const Deposit& deposit :
       (is_helix ? find_crossings : cut_by_rows)(stretch, sector, settings_.run)) {
    const float collisions = density * deposit.path_cm;
    const std::uint32_t electrons =
        is_helix ? yield_.one_by_one(collisions, random) : yield_.at_once(collisions, random);
    if (electrons > 0) drift.carry_cloud(deposit, electrons, random, rows);
  }
}

}  // namespace driftlock::simulator
