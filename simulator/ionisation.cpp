#include "simulator/model.hpp"
#include "simulator/random.hpp"
#include "src/base/portable_math.hpp"

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

/// Carries the electrons of one particle in one sector to the pads.
class Drift {
 public:
  Drift(const Stretch& stretch, std::uint32_t sector, const Settings& settings,
        const Distribution& gain, const Layout& layout)
      : layout_(layout),
        gain_(gain),
        side_(layout.side_sign(sector)),
        index_(stretch.particle),
        sim_(settings.sim),
        bins_per_cm_(1 / settings.run.drift_per_bin),
        start_bin_(stretch.ioniser.time_bin + settings.run.time_origin - kShapingDelayBins) {}

  [[nodiscard]] float length_from(float z) const {
    return std::max(layout_.drift_length_cm - side_ * z, 0.01F);
  }
  /// The share of the electrons that are not attached on the way.
  [[nodiscard]] double arriving_share(float z) const {
    return portable::exp(-sim_.attachment * kMicrosecondsPerBin * length_from(z) * bins_per_cm_);
  }

  void carry_cloud(const Deposit& c, float electrons, Random& random, RowAvalanches& rows) const {
    const RowGeometry& row = layout_.row[c.centre.row];
    const auto arriving = static_cast<float>(electrons * arriving_share(c.z));
    if (arriving <= 0) return;
    const Spread y = spread_of(c, sim_.diffusion[0], c.extent_y_cm, row.pad_width_cm, arriving);
    const Spread z = spread_of(c, sim_.diffusion[1], c.extent_z_cm, 0, arriving);
    const float sigma_pads = y.width_cm / row.pad_width_cm;
    const float sigma_bins = z.width_cm * bins_per_cm_;
    const float pad = c.centre.pad + sigma_pads * y.jitter * gaussian_(random);
    const float bin = c.centre.time_bin + sigma_bins * z.jitter * gaussian_(random);
    const float charge = arriving + std::sqrt((excess_noise_ - 1) * arriving) * gaussian_(random);
    rows[c.centre.row].push_back(
        {pad, bin - kShapingDelayBins,
         sim_.gain[layout_.chamber_of(c.centre.row)] * std::max(charge, 0.0F), index_,
         sigma_pads * y.rest, sigma_bins * z.rest});
  }

  /// Of the electrons of two consecutive deposits, moves those that diffuse into the other's row.
  void exchange(const Deposit& a, const Deposit& b, float& in_a, float& in_b,
                Random& random) const {
    constexpr float kMeanOvershoot = 0.39894F;  // Of a unit Gaussian, beyond its centre.
    constexpr float kLargestShare = 0.3F;
    const float reach = kMeanOvershoot * sim_.diffusion[0] * std::sqrt(length_from(a.z));
    if (std::abs(a.centre.row - b.centre.row) != 1 || reach == 0) return;
    // ALICE's frames treat the narrow gaps between its chambers as if they were not there.
    if (!layout_.is_alice && layout_.has_gap_before(std::max(a.centre.row, b.centre.row))) return;
    const float from_a = in_a * reach / std::max(a.extent_x_cm, reach / kLargestShare);
    const float from_b = in_b * reach / std::max(b.extent_x_cm, reach / kLargestShare);
    const float moved =
        std::clamp(from_a - from_b + std::sqrt(from_a + from_b) * gaussian_(random), -in_b, in_a);
    in_a -= moved;
    in_b += moved;
  }

  void carry_electron(const Vector3& from, Random& random, RowAvalanches& rows) const {
    const float length = length_from(from.z);
    const float spread = std::sqrt(length);
    const float x = from.x + sim_.diffusion[0] * spread * gaussian_(random);
    const float y = from.y + sim_.diffusion[0] * spread * gaussian_(random);
    const float drift = std::max(length + sim_.diffusion[1] * spread * gaussian_(random), 0.0F);
    const float gain = gain_(random) / sim_.amplified;
    const std::uint32_t row = layout_.row_of(layout_.band_at(x));
    if (row == kRows) return;
    const RowGeometry& geometry = layout_.row[row];
    const float pad = side_ * y / geometry.pad_width_cm + static_cast<float>(geometry.pads - 1) / 2;
    rows[row].push_back({pad, start_bin_ + drift * bins_per_cm_,
                         sim_.gain[layout_.chamber_of(row)] * gain, index_});
  }

 private:
  /// A cloud along one axis. Its centre scatters by the share `jitter` of its width, which leaves
  /// the share `rest` around that centre.
  struct Spread {
    float width_cm, jitter, rest;
  };

  [[nodiscard]] Spread spread_of(const Deposit& c, float diffusion, float extent, float cell_cm,
                                 float arriving) const {
    const float diffused = diffusion * diffusion * length_from(c.z);
    const auto jitter_of = [&](float excess_noise) {
      return std::min(sim_.cloud_jitter * std::sqrt(excess_noise / arriving), 1.0F);
    };
    // The frozen benchmark frame, whose flights are helices, was fitted without what follows.
    if (!sim_.full_flight)
      return {std::sqrt(diffused + extent * extent / 12), jitter_of(excess_noise_), 1};

    // Electrons that diffuse across the row's edge come from further along the track.
    const float across = sim_.diffusion[0] * sim_.diffusion[0] * length_from(c.z);
    const float along =
        extent * extent * (1.0F / 12 + across / (c.extent_x_cm * c.extent_x_cm + across + 1e-6F));
    // The electrons of one collision start together, so along the track they count for fewer still.
    // And each is rounded to its pad by itself, once they spread over several.
    constexpr float kCompanions = 4;
    const float variance = diffused + along + 1e-9F;
    const float rounding = std::min(cell_cm * cell_cm / 12, variance);
    const float jitter =
        jitter_of(excess_noise_ + (kCompanions * along + excess_noise_ * rounding) / variance);
    return {std::sqrt(diffused + along), jitter, std::sqrt(1 - jitter * jitter)};
  }

  const Layout& layout_;
  const Distribution& gain_;
  float side_;
  std::uint32_t index_;
  const SimSettings& sim_;
  float bins_per_cm_, start_bin_;
  /// Uneven gains make the electrons count for fewer, by this factor.
  float excess_noise_ = (1 + 1 / sim_.gain_shape) / sim_.amplified;
  const Distribution& gaussian_ = gaussian();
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

Gas::Gas(const Settings& settings, const Layout& layout)
    : settings_(settings),
      layout_(layout),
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
  const Drift drift(stretch, sector, settings_, gain_, layout_);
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
  const Drift drift(stretch, sector, settings_, gain_, layout_);
  Random random(settings_.sim, Purpose::kIonisation, stretch.particle, stretch.first_step);
  if (!settings_.sim.full_flight) {
    for (const Deposit& crossing : find_crossings(stretch, sector, settings_, layout_)) {
      const std::uint32_t electrons = yield_.one_by_one(density * crossing.path_cm, random);
      drift.carry_cloud(crossing, static_cast<float>(electrons), random, rows);
    }
    return;
  }
  const std::vector<Deposit> deposits = cut_by_rows(stretch, sector, settings_.run, layout_);
  float earlier = 0;
  for (std::size_t i = 0; i < deposits.size(); ++i) {
    auto own = static_cast<float>(yield_.at_once(density * deposits[i].path_cm, random));
    if (i > 0) {
      drift.exchange(deposits[i - 1], deposits[i], earlier, own, random);
      drift.carry_cloud(deposits[i - 1], earlier, random, rows);
    }
    earlier = own;
  }
  if (!deposits.empty()) drift.carry_cloud(deposits.back(), earlier, random, rows);
}

}  // namespace driftlock::simulator
