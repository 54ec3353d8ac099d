#pragma once

#include <driftlock/core/memory.hpp>

namespace driftlock {

/// A generated particle at its vertex on the beam line. Its position in the list is its label.
struct Particle {
  std::int32_t charge;
  float pt_gev;
  float phi_rad;
  float eta;
  float vertex_z_cm;
  float collision_time_bin;
  std::uint32_t rows_crossed;

  bool operator==(const Particle&) const = default;
};

/// Where a particle crossed the centre line of a row, over its pads.
struct Crossing {
  std::uint32_t particle;
  std::uint16_t sector;
  std::uint16_t row;
  float pad;
  float time_bin;

  bool operator==(const Crossing&) const = default;
};

struct Truth {
  HostArray<Particle> particles;
  /// By particle, in the order flown.
  HostArray<Crossing> crossings;

  bool operator==(const Truth&) const = default;
};

/// Throws InputError if a value is not finite, or a crossing names no particle or row.
void validate(const Truth& truth);

}  // namespace driftlock
