#include <driftlock/core/clusters.hpp>

#include <driftlock/base/errors.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <tuple>

namespace driftlock {
namespace {

auto key(const Cluster& c) {
  return std::tuple(c.time_packed(), c.pad_packed, c.sigma_time_packed, c.sigma_pad_packed, c.qmax,
                    c.qtot, c.flags());
}

void check_pad(const Cluster& cluster, std::uint32_t row, std::size_t id,
               const Detector& detector) {
  const std::uint32_t pads = detector.pads_in(row);
  if (cluster.pad_packed < pads * kPositionUnits) return;
  if (!detector.has_row(row)) {
    throw InputError(fmt::format("cluster {} ({}): the detector has only {} sectors of {} rows", id,
                                 describe_row(row), detector.sectors(), detector.rows));
  }
  throw InputError(fmt::format("cluster {} ({}): pad {} is outside the row's {} pads{}", id,
                               describe_row(row), cluster.pad(), pads,
                               detector.is_alice ? " in ALICE's detector" : ""));
}

}  // namespace

Clusters sort_clusters(ConstSpan<RowCluster> list, const Detector& detector,
                       HostArray<std::uint32_t>* order) {
  Clusters clusters;
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (list[i].global_row >= kGlobalRows)
      throw InputError(fmt::format("cluster {}: there is no global row {}", i, list[i].global_row));
    check_pad(list[i].record, list[i].global_row, i, detector);
    ++clusters.row_start[list[i].global_row];
  }
  counts_to_starts(clusters.row_start);

  HostArray<std::uint32_t> sorted(list.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  const auto before = [&](std::uint32_t a, std::uint32_t b) {
    return std::tuple(list[a].global_row, key(list[a].record), a) <
           std::tuple(list[b].global_row, key(list[b].record), b);
  };
  if (!std::ranges::is_sorted(sorted, before)) std::ranges::sort(sorted, before);
  clusters.records.reserve(list.size());
  for (const std::uint32_t i : sorted) clusters.records.push_back(list[i].record);
  if (order != nullptr) *order = std::move(sorted);
  return clusters;
}

void validate(const Clusters& clusters, const Detector& detector) {
  check_starts("the clusters' row index", clusters.row_start, kGlobalRows, clusters.records.size());
  if (clusters.labels.present()) {
    check_starts("the clusters' label index", clusters.labels.start, clusters.size(),
                 clusters.labels.value.size());
  }
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    for (ClusterId id = clusters.row_start[row]; id < clusters.row_start[row + 1]; ++id) {
      const Cluster& cluster = clusters.records[id];
      check_pad(cluster, row, id, detector);
      if (id > clusters.row_start[row] && key(cluster) < key(clusters.records[id - 1])) {
        throw InputError(fmt::format(
            "cluster {} ({}): out of order: clusters go by time, pad, widths, charges and flags",
            id, describe_row(row)));
      }
    }
  }
}

void refuse_triggered_cluster(const Clusters& clusters, ClusterId id, const DetectorShape& shape) {
  throw InputError(fmt::format(
      "cluster {} ({}, time bin {}) lies more than {} cm from the central electrode of a "
      "triggered frame; for continuous data set run.lastTimeBin",
      id, describe_row(group_of(clusters.row_start, id)), clusters.records[id].time_bin(),
      max_triggered_z_cm(shape)));
}

}  // namespace driftlock
