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
  /// What the digits are unpacked from, if the input is raw data.
  std::optional<Product<Pages>> pages;
  /// The data between the substages of clustering, of tracking and of compression.
  std::optional<Product<PeakCells>> peak_cells;
  std::optional<Product<HitLinks>> links;
  std::optional<Product<TrackletList>> tracklets;
  std::optional<Product<SectorTracks>> local_tracks;
  std::optional<Product<DroppedClusters>> dropped;
  std::optional<Product<ClusterChains>> chains;
};

/// Calls `visit` with each product that the frame has.
template <class Visit>
void for_each_product(Frame& f, Visit visit) {
  const auto visit_all = [&](auto&... products) { ((products ? visit(*products) : void()), ...); };
  visit_all(f.truth, f.pages, f.digits, f.clusters, f.sector_tracks, f.sector_output, f.tracks,
            f.compressed, f.encoded, f.decoded, f.decompressed, f.peak_cells, f.links, f.tracklets,
            f.local_tracks, f.dropped, f.chains);
}

/// The same frame with all its products on the host, and without any tie to a device or file.
inline Frame detached(Frame frame) {
  for_each_product(frame, [](auto& product) { product = product.detached(); });
  return frame;
}

}  // namespace driftlock
