#pragma once

#include <driftlock/core/truth.hpp>

#include <string>

namespace driftlock {

inline constexpr std::size_t kMaxParticles = 50000000;
/// A given particle beyond one of these never leaves the beam pipe.
inline constexpr float kMaxEta = 10;
inline constexpr float kLeastPtGev = 1e-6F;
inline constexpr double kMicrosecondsPerBin = 0.199606;
inline constexpr double kLightCmPerBin = 29979.2458 * kMicrosecondsPerBin;

/// Particles from outside the simulator, collision after collision.
struct Events {
  /// A particle's `parent` is a position in this list, within its own collision. Neutral particles
  /// need `sim.decays`.
  HostArray<Particle> particles;
  /// The first particle of each collision, and the total.
  HostArray<std::uint32_t> start{0};
  /// Without times, collisions are given some, to which their particles' own are added. Without
  /// vertices, they are spread along the beam.
  bool have_times = false, have_vertices = false;
  /// Those that were left out, as they leave no trace: neutral, at rest, or flying along the beam.
  std::size_t invisible = 0;
  /// A generator's other entries that were left out: beams, partons, and what decays before the
  /// gas.
  std::size_t intermediate = 0;
  /// Those of the file that say nothing of a particle's flight.
  std::vector<std::string> ignored_columns;
  /// Those whose parent in a CSV file is not among `particles`.
  std::size_t orphans = 0;
};

}  // namespace driftlock
