#pragma once

// What the substages of compression hand to one another. docs/steps.md describes them.

#include <driftlock/core/clusters.hpp>

namespace driftlock {

struct DroppedClusters {
  /// For each cluster 1 if rejection drops it, and else 0.
  HostArray<std::uint8_t> dropped;

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(dropped.size()); }
  bool operator==(const DroppedClusters&) const = default;
};

/// The chains of clusters along tracks, in the order of their tracks.
struct ClusterChains {
  HostArray<std::uint32_t> track;     ///< The index of the merged track that gave the chain.
  HostArray<std::uint8_t> curvature;  ///< Its curvature code.
  Lists clusters = Lists::none();
  /// One for each of the chain's clusters but the first, modulo 2^16 and 2^24.
  Lists pad_residuals = Lists::none(), time_residuals = Lists::none();

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(track.size()); }
  bool operator==(const ClusterChains&) const = default;
};

/// The data between the substages of compression, which tells where two back ends part.
struct CompressionTrace {
  DroppedClusters dropped;
  ClusterChains chains;
};

/// Throws InputError unless there is a 0 or a 1 for each cluster.
void validate(const DroppedClusters& dropped, const Clusters& clusters);

/// Throws InputError unless the columns have matching lengths.
void check_layout(const ClusterChains& chains);

/// Throws InputError unless the chains can be stored with these `compress.modes`, and hold only
/// clusters that are kept, each at most once. It does not run the predictor.
void validate(const ClusterChains& chains, const DroppedClusters& dropped, int modes);

}  // namespace driftlock
