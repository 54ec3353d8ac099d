#pragma once

// The distortion map: for each place where charge is measured, how far away it was set free. Each
// sector has a grid of nodes, between which the map is linear along each axis.

#include <driftlock/core/geometry.hpp>

namespace driftlock {

/// In cm, along the axes of the sector's frame.
struct Shift {
  float x, y, z;

  bool operator==(const Shift&) const = default;
};

inline constexpr float kMaxShiftCm = 20;

/// Node (i, j, k) lies i steps beyond the detector's first node in x, at (j - 2) / 2 times the
/// sector's half-width in y, and k fifths of the drift length from the pads.
inline constexpr std::uint32_t kXNodes = 17;
inline constexpr std::uint32_t kYNodes = 5;
inline constexpr std::uint32_t kDriftNodes = 6;

constexpr std::uint32_t distortion_nodes(const DetectorShape& shape DRIFTLOCK_OR_ALICE) {
  return shape.sectors() * kXNodes * kYNodes * kDriftNodes;
}

struct MapNode {
  std::uint32_t sector, x, y, drift;

  static constexpr MapNode at(std::uint32_t index) {
    return {index / (kXNodes * kYNodes * kDriftNodes), index / (kYNodes * kDriftNodes) % kXNodes,
            index / kDriftNodes % kYNodes, index % kDriftNodes};
  }
  DRIFTLOCK_HOST_DEVICE constexpr std::uint32_t index() const {
    return ((sector * kXNodes + x) * kYNodes + y) * kDriftNodes + drift;
  }
};

/// "sector 3, x_node 0, y_node 4, drift_node 2", for messages.
std::string describe_node(const MapNode& node);

}  // namespace driftlock
