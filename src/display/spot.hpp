#pragma once

#include <driftlock/core/clusters.hpp>
#include <driftlock/core/digits.hpp>

namespace driftlock::display {

/// A place as the read-out sees it. Pages draw everything from these.
struct Spot {
  std::uint32_t global_row;
  float pad, time_bin;
  float charge_adc;  ///< Of a digit or a whole cluster, and else 0.
};

inline Spot spot_of(const Digits& digits, std::uint32_t index) {
  return {group_of(digits.row_start, index), static_cast<float>(pad_of(digits.cell[index])),
          static_cast<float>(time_bin_of(digits.cell[index])), digits.charge_adc[index]};
}

inline Spot spot_of(const Clusters& clusters, ClusterId id) {
  const Cluster& cluster = clusters.records[id];
  return {group_of(clusters.row_start, id), cluster.pad(), cluster.time_bin(),
          static_cast<float>(cluster.qtot)};
}

}  // namespace driftlock::display
