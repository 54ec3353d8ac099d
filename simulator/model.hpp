#pragma once

// The steps of the simulation, in order.

#include <driftlock/core/backend.hpp>
#include <driftlock/core/truth.hpp>
#include <driftlock/simulator/random.hpp>

namespace driftlock::simulator {

/// By this many bins after a collision, its last electrons have been read out.
inline constexpr int kBinsAfterCollision = 550;
inline constexpr double kMicrosecondsPerBin = 0.199606;
/// From an electron's arrival to the centre of its cluster. The rest of `run.timeOrigin` is a delay
/// in the electronics.
inline constexpr float kShapingDelayBins = 0.97692F;

HostArray<Particle> generate_particles(const Settings& settings);

/// The maps of `given`, and those that it lacks as the settings ask for them.
Calibration draw_imperfections(const SimSettings& sim, Calibration given);

struct Vector3 {
  float x, y, z;
};

/// A stretch of a helix within one sector, as points in that sector's frame that are kStepCm of
/// transverse path apart.
struct Stretch {
  static constexpr double kStepCm = 0.5;

  std::uint32_t particle;
  std::uint32_t first_step;  ///< From the vertex.
  std::vector<Vector3> points;
};

/// A sector's share of a particle's flight; cheap to keep, and expanded by `trace`.
struct Passage {
  std::uint32_t particle, sector, first_step, steps;
};

/// The passages of the particle's outgoing half turn through the pad rows' volume.
std::vector<Passage> fly(const Particle& particle, std::uint32_t index, const RunSettings& run);
Stretch trace(const Passage& passage, const Particle& particle, const RunSettings& run);

/// Moves each point to where its electrons will seem to come from. The map may be empty.
void distort(Stretch& stretch, std::uint32_t sector, ConstSpan<Shift> map);

/// A crossing, with the height and the direction of the particle there.
struct RowCrossing {
  Crossing crossing;
  float z, dy_dx, dz_dx;
};

std::vector<RowCrossing> find_crossings(const Stretch& stretch, std::uint32_t sector,
                                        const Particle& particle, const RunSettings& run);

/// Ionisation relative to a minimum-ionising particle, by the ALEPH form of the Bethe-Bloch curve.
double relative_ionisation(double beta_gamma);

/// An electron, or a Gaussian cloud of them, that has reached a row and been amplified.
struct Avalanche {
  float pad;  ///< An integer is a pad's centre.
  float arrival_bin;
  float amplitude_adc;
  std::uint32_t particle;
  float sigma_pads = 0, sigma_bins = 0;
};

using RowAvalanches = std::array<std::vector<Avalanche>, kRows>;

class Gas {
 public:
  explicit Gas(const Settings& settings);

  /// Ionises the gas along a stretch, and drifts the electrons to the pad plane.
  void ionise(const Stretch& stretch, std::uint32_t sector, const Particle& particle,
              RowAvalanches& rows) const;

  /// The same with one cloud for each crossing. Its charge and centre fluctuate as those of single
  /// electrons would, but its shape does not.
  void ionise(const Stretch& stretch, ConstSpan<RowCrossing> crossings, const Particle& particle,
              RowAvalanches& rows) const;

 private:
  [[nodiscard]] float collisions_per_cm(const Particle& particle) const;
  std::uint32_t electrons_of_collision(Random& random) const;

  Settings settings_;
  /// Entry n is the probability that a collision frees at most n + 1 electrons.
  std::vector<double> electrons_at_most_;
  Distribution gain_;  ///< Of an amplified electron, with mean 1.
};

/// One row's digits, ascending.
struct RowDigits {
  HostArray<Cell> cell;
  HostArray<float> charge_adc;
  Lists labels = Lists::none();
};

/// Pad response, gain, shaping, noise and zero suppression. The avalanches are grouped by particle.
RowDigits digitise(ConstSpan<Avalanche> avalanches, std::uint32_t global_row,
                   const Conditions& conditions);

}  // namespace driftlock::simulator
