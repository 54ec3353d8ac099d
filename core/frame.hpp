#pragma once

#include <driftlock/core/backend.hpp>
#include <driftlock/core/truth.hpp>

namespace driftlock {

/// What is known of one timeframe. Copies share the data.
struct Frame {
  Conditions conditions;
  std::optional<Product<Truth>> truth;
  std::optional<Product<Digits>> digits;
  std::optional<Product<Clusters>> clusters;
  std::optional<Product<SectorTracks>> sector_tracks;
  std::optional<Product<SectorOutput>> sector_output;
  std::optional<Product<MergedTracks>> tracks;
  std::optional<Product<CompressedClusters>> compressed;
  /// A file holds these in place of `compressed`.
  std::optional<Product<EncodedClusters>> encoded;
  /// The way back, which files do not hold.
  std::optional<Product<CompressedClusters>> decoded;
  std::optional<Product<Clusters>> decompressed;
};

}  // namespace driftlock
