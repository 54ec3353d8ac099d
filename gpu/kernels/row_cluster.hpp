#pragma once

#include <driftlock/core/clusters.hpp>

namespace driftlock::gpu {

/// A cluster that knows where it is. Its 16 bytes can move in one instruction.
struct RowCluster {
  Cluster record;
  std::uint32_t global_row;

  DRIFTLOCK_HOST_DEVICE std::uint32_t sector() const { return global_row / kRows; }
};

}  // namespace driftlock::gpu
