#pragma once

#include <driftlock/core/truth.hpp>

#include <string>

namespace driftlock {

inline constexpr std::size_t kMaxParticles = 50000000;
/// A given particle beyond one of these never leaves the beam pipe.
inline constexpr float kMaxEta = 10;
inline constexpr float kLeastPtGev = 1e-6F;

/// Charged particles from outside the simulator, collision after collision.
struct Events {
  HostArray<Particle> particles;
  /// The first particle of each collision, and the total.
  HostArray<std::uint32_t> start{0};
  /// Without times, collisions are given some. Without vertices, they are spread along the beam.
  bool have_times = false, have_vertices = false;
  /// Those that were left out, as they leave no trace: neutral, or flying along the beam.
  std::size_t invisible = 0;
  /// Of the file. One may be an optional column under another name.
  std::vector<std::string> ignored_columns;
};

}  // namespace driftlock
