#pragma once

// The steps of the simulation, in order.

#include <driftlock/core/digits.hpp>
#include <driftlock/core/truth.hpp>

namespace driftlock::simulator {

/// By this many bins after a collision, its last electrons have been read out.
inline constexpr int kBinsAfterCollision = 550;
inline constexpr double kMicrosecondsPerBin = 0.199606;
/// From an electron's arrival to the centre of its cluster. The rest of `run.timeOrigin` is a delay
/// in the electronics.
inline constexpr float kShapingDelayBins = 0.97692F;

HostArray<Particle> generate_particles(const Settings& settings);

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
/// Appends where the stretch crosses the centre lines of rows.
void find_crossings(const Stretch& stretch, std::uint32_t sector, const Particle& particle,
                    const RunSettings& run, HostArray<Crossing>& crossings);

/// Ionisation relative to a minimum-ionising particle, by the ALEPH form of the Bethe-Bloch curve.
double relative_ionisation(double beta_gamma);

/// An electron that has reached a row and been amplified.
struct Avalanche {
  float pad;  ///< An integer is a pad's centre.
  float arrival_bin;
  float amplitude_adc;
  std::uint32_t particle;
};

using RowAvalanches = std::array<std::vector<Avalanche>, kRows>;

/// Ionises the gas along a stretch, and drifts the electrons to the pad plane.
void ionise(const Stretch& stretch, std::uint32_t sector, const Particle& particle,
            const Settings& settings, RowAvalanches& rows);

/// One row's digits, ascending.
struct RowDigits {
  HostArray<Cell> cell;
  HostArray<float> charge_adc;
  Lists labels = Lists::none();
};

/// Pad response, shaping, noise and zero suppression. The avalanches are grouped by particle.
RowDigits digitise(ConstSpan<Avalanche> avalanches, std::uint32_t global_row,
                   const Settings& settings);

}  // namespace driftlock::simulator
