#pragma once

// Reads the distortion map between its nodes, as docs/merging.md gives it under "Distortion".

#include <driftlock/core/distortion.hpp>
#include <driftlock/core/formulas.hpp>

namespace driftlock::formulas {

/// A place between two neighbouring nodes of one axis. `position` counts in nodes from the first.
/// A place beyond either end takes the value of the node at that end.
struct NodePair {
  DRIFTLOCK_HOST_DEVICE NodePair(float position, std::uint32_t nodes) {
    const float inside = clamped(position, 0.0F, static_cast<float>(nodes - 1));
    first = static_cast<std::uint32_t>(lesser(inside, static_cast<float>(nodes - 2)));
    share = inside - static_cast<float>(first);
  }

  DRIFTLOCK_HOST_DEVICE Shift blend(const Shift& a, const Shift& b) const {
    return {a.x + share * (b.x - a.x), a.y + share * (b.y - a.y), a.z + share * (b.z - a.z)};
  }

  std::uint32_t first;  ///< The lower node.
  float share;          ///< The weight of the upper node, from 0 to 1.
};

/// What to add to a measured position, which lies `drift_cm` from the pads. It interpolates along
/// the drift first, then along y, and then along x. The map must not be empty.
DRIFTLOCK_HOST_DEVICE inline Shift correction_at(ConstSpan<Shift> map, std::uint32_t sector,
                                                 float x, float y, float drift_cm,
                                                 const DetectorShape& shape DRIFTLOCK_OR_ALICE) {
  const NodePair along_x((x - shape.first_node_x_cm) * (1 / shape.node_step_x_cm), kXNodes);
  const NodePair along_y(y / (x * (shape.tan_half_sector / 2)) + 0.5F * (kYNodes - 1), kYNodes);
  const NodePair along_drift(drift_cm * (1 / (shape.drift_length_cm / (kDriftNodes - 1))),
                             kDriftNodes);
  const auto on_line = [&](std::uint32_t i, std::uint32_t j) {
    const std::uint32_t node = MapNode{sector, i, j, along_drift.first}.index();
    return along_drift.blend(map[node], map[node + 1]);
  };
  const auto in_plane = [&](std::uint32_t i) {
    return along_y.blend(on_line(i, along_y.first), on_line(i, along_y.first + 1));
  };
  return along_x.blend(in_plane(along_x.first), in_plane(along_x.first + 1));
}

}  // namespace driftlock::formulas
