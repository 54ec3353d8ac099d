#include <driftlock/core/clusters.hpp>

#include <driftlock/core/errors.hpp>

#include <fmt/core.h>

#include <tuple>

namespace driftlock {

void validate(const Clusters& clusters) {
  check_starts("the clusters' row index", clusters.row_start, kGlobalRows, clusters.records.size());
  if (clusters.labels.present()) {
    check_starts("the clusters' label index", clusters.labels.start, clusters.size(),
                 clusters.labels.value.size());
  }
  const auto key = [](const Cluster& c) {
    return std::tuple(c.time_packed(), c.pad_packed, c.sigma_time_packed, c.sigma_pad_packed,
                      c.qmax, c.qtot, c.flags());
  };
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    const std::uint32_t pads = row_geometry()[row % kRows].pads;
    for (ClusterId id = clusters.row_start[row]; id < clusters.row_start[row + 1]; ++id) {
      const Cluster& cluster = clusters.records[id];
      if (cluster.pad_packed >= pads * kPositionUnits) {
        throw InputError(fmt::format("cluster {} ({}): pad {} is outside the row's {} pads", id,
                                     describe_row(row), cluster.pad(), pads));
      }
      if (id > clusters.row_start[row] && key(cluster) < key(clusters.records[id - 1])) {
        throw InputError(fmt::format(
            "cluster {} ({}): out of order: clusters go by time, pad, widths, charges and flags",
            id, describe_row(row)));
      }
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
