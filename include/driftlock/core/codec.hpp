#pragma once

#include <driftlock/core/merged_tracks.hpp>

#include <cstddef>
#include <vector>

namespace driftlock {

struct Conditions;

/// A compressor with bytes of its own, which `verify --contract` holds to what comes back.
class Codec {
 public:
  virtual ~Codec() = default;
  /// `tracks` are of these clusters. The bytes must hold all that `unpack_clusters` needs beyond
  /// the conditions.
  virtual std::vector<std::byte> pack_clusters(const Clusters& clusters, const MergedTracks& tracks,
                                               const Conditions& conditions) = 0;
  /// The clusters may come in any order. It is called on another instance, in another process.
  virtual std::vector<RowCluster> unpack_clusters(const std::vector<std::byte>& bytes,
                                                  const Conditions& conditions) = 0;
};

}  // namespace driftlock
