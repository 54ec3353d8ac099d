#include <driftlock/core/calibration.hpp>

#include <driftlock/base/errors.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace driftlock {

std::string describe_node(const MapNode& node) {
  return fmt::format("sector {}, x_node {}, y_node {}, drift_node {}", node.sector, node.x, node.y,
                     node.drift);
}

void Calibration::set_gain(std::uint32_t pad_index, float relative_gain,
                           const DetectorShape& shape) {
  const float correction = relative_gain > 1e-5F ? std::min(1 / relative_gain, 2.0F) : 1;
  gain_code.resize(shape.pads(), kUnitGainCode);
  gain_code.at(pad_index) = static_cast<std::uint16_t>(std::lround(correction * 65534.0F / 2));
}

void Calibration::set_dead(std::uint32_t pad_index, const DetectorShape& shape) {
  dead.resize(shape.pads(), 0);
  dead.at(pad_index) = 1;
}

void validate(const Calibration& calibration, const DetectorShape& shape) {
  for (const std::size_t size : {calibration.gain_code.size(), calibration.dead.size()}) {
    if (size == 0 || size == shape.pads()) continue;
    throw InputError(
        fmt::format("a calibration map has {} entries, not 0 or {}", size, shape.pads()));
  }
  const HostArray<Shift>& map = calibration.distortion;
  if (!map.empty() && map.size() != distortion_nodes(shape)) {
    throw InputError(fmt::format("the distortion map has {} nodes, not 0 or {}", map.size(),
                                 distortion_nodes(shape)));
  }
  for (std::uint32_t i = 0; i < map.size(); ++i) {
    for (const float shift : {map[i].x, map[i].y, map[i].z}) {
      if (std::fabs(shift) <= kMaxShiftCm) continue;
      throw InputError(fmt::format("the distortion map, {}: {} is not a shift of at most {} cm",
                                   describe_node(MapNode::at(i)), shift, kMaxShiftCm));
    }
  }
}

}  // namespace driftlock
