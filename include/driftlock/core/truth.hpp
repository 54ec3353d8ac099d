#pragma once

#include <driftlock/base/memory.hpp>
#include <driftlock/core/geometry.hpp>

namespace driftlock {

/// A particle's place, in the global frame, and its momentum.
struct Kinematics {
  float x_cm, y_cm, z_cm;
  float pt_gev, phi_rad, eta;

  bool operator==(const Kinematics&) const = default;
};

/// A generated particle at its vertex. Its position in the list is its label.
struct Particle {
  /// For a parent, an event or a generator's id that it lacks, or that is not known.
  static constexpr std::int32_t kNone = -1;

  std::int32_t charge;
  float pt_gev;
  float phi_rad;
  float eta;
  float vertex_z_cm;
  float collision_time_bin;
  std::uint32_t rows_crossed;
  float vertex_x_cm = 0, vertex_y_cm = 0;
  std::int32_t pdg = 0;  ///< The species, in the Particle Data Group's numbering; 0 if unknown.
  std::uint32_t primary = 1;  ///< 0 or 1.
  /// Where it enters the gas, if it has crossed material on its way there, and else all zero.
  Kinematics entry{};
  /// If positive, it is followed for no longer a path than this, even from outside the detector.
  /// The simulator sets it for a particle that it lets decay or convert.
  float flight_cm = 0;
  std::int32_t parent = kNone;  ///< The position of the particle whose decay or conversion made it.
  std::int32_t event = kNone;   ///< The number of its collision, from 0.
  std::int32_t generator_id = kNone;  ///< What a file of particles called it, within its event.

  [[nodiscard]] Kinematics at_vertex() const {
    return {vertex_x_cm, vertex_y_cm, vertex_z_cm, pt_gev, phi_rad, eta};
  }
  /// A point on the helix that a fit should find.
  [[nodiscard]] Kinematics in_gas() const { return entry.pt_gev > 0 ? entry : at_vertex(); }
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

/// The cluster that one pass of a particle over a row would give alone, without noise.
struct Signal {
  std::uint32_t particle;
  float pad, time_bin;  ///< The centre of charge.
  float sigma_pad, sigma_time;
  float charge_adc;
};

/// Throws InputError if a value is not finite, a parent is missing or its own ancestor, or a
/// crossing names no particle or row.
void validate(const Truth& truth, const DetectorShape& shape DRIFTLOCK_OR_ALICE);

}  // namespace driftlock
