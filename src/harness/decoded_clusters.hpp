#pragma once

#include <driftlock/core/frame.hpp>

namespace driftlock::harness {

struct DecodedClusters {
  /// They have the labels of their originals, if those have any.
  Clusters clusters;
  /// The id of each among the frame's own clusters, if it has those.
  std::optional<HostArray<ClusterId>> original;
};

/// Lets the reference decompress `frame.compressed`, without a time shift. Throws InputError if
/// that is corrupt, or was made from other clusters than the frame's.
DecodedClusters decoded_clusters_of(Frame frame);

}  // namespace driftlock::harness
