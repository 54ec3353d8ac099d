#pragma once

// How densely the clusters that are tracked may lie. A hit tries every pair of candidates for its
// links, so the work grows as the cube of a pile. Cluster finders stay below this limit, since
// their peaks are never next to each other.

#include <driftlock/base/errors.hpp>
#include <driftlock/core/clusters.hpp>

#include <string>

namespace driftlock {

/// A cluster's crowd is itself, and the later clusters of its row that lie less than
/// kCrowdTimeBins after it and at most kCrowdPads to either side.
inline constexpr std::uint32_t kCrowdTimeBins = 16;
inline constexpr std::uint32_t kCrowdPads = 8;
inline constexpr std::uint32_t kMaxCrowd = 256;

/// Throws the InputError for the first cluster whose crowd is larger than kMaxCrowd.
[[noreturn]] inline void refuse_crowded_cluster(const Clusters& clusters, ClusterId id) {
  using std::to_string;
  const Cluster& cluster = clusters.records[id];
  throw InputError("cluster " + to_string(id) + " (" +
                   describe_row(group_of(clusters.row_start, id)) + ", pad " +
                   to_string(cluster.pad_packed / kPositionUnits) + ", time bin " +
                   to_string(cluster.time_packed() / kPositionUnits) +
                   ") begins a pile: tracking takes at most " + to_string(kMaxCrowd) +
                   " clusters of a row within " + to_string(kCrowdTimeBins) + " time bins and " +
                   to_string(kCrowdPads) + " pads to either side");
}

}  // namespace driftlock
