#include <driftlock/core/clusters.hpp>

#include <driftlock/core/errors.hpp>

#include <fmt/core.h>

namespace driftlock {

void validate(const Clusters& clusters) {
  check_starts("the clusters' row index", clusters.row_start, kGlobalRows, clusters.records.size());
  if (clusters.labels.present()) {
    check_starts("the clusters' label index", clusters.labels.start, clusters.size(),
                 clusters.labels.value.size());
  }
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    const std::uint32_t pads = row_geometry()[row % kRows].pads;
    std::uint64_t previous = 0;
    for (ClusterId id = clusters.row_start[row]; id < clusters.row_start[row + 1]; ++id) {
      const Cluster& cluster = clusters.records[id];
      if (cluster.pad_packed >= pads * kPositionUnits) {
        throw InputError(fmt::format("cluster {} ({}): pad {} is outside the row's {} pads", id,
                                     describe_row(row), cluster.pad(), pads));
      }
      const std::uint64_t place = std::uint64_t{cluster.time_packed()} << 16 | cluster.pad_packed;
      if (place < previous) {
        throw InputError(fmt::format("cluster {} ({}): out of order: clusters go by time and pad",
                                     id, describe_row(row)));
      }
      previous = place;
    }
  }
}

void refuse_triggered_cluster(const Clusters& clusters, ClusterId id) {
  throw InputError(fmt::format(
      "cluster {} ({}, time bin {}) lies more than {} cm from the central electrode of a "
      "triggered frame; for continuous data set run.lastTimeBin",
      id, describe_row(group_of(clusters.row_start, id)), clusters.records[id].time_bin(),
      kMaxTriggeredZCm));
}

}  // namespace driftlock
