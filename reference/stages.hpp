#pragma once

// The reference's stages as plain functions. They run on the calling thread's Team, and take a
// target that `resolve` has given.

#include <driftlock/core/backend.hpp>

namespace driftlock::reference {

Digits unpack(const Pages& pages, const Settings& settings);

Clusters find_clusters(const Digits& digits, const Conditions& conditions, SimdTarget simd);

SectorTracks find_tracks(const Clusters& clusters, const Conditions& conditions, SimdTarget simd);

SectorOutput write_sectors(const Clusters& clusters, const SectorTracks& tracks,
                           const RunSettings& run, OutputRegion* region);

MergedTracks merge_tracks(const Clusters& clusters, const SectorTracks& tracks,
                          const Conditions& conditions, SimdTarget simd);

CompressedClusters compress(const Clusters& clusters, const MergedTracks& tracks,
                            const Settings& settings, SimdTarget simd);

EncodedClusters encode(const CompressedClusters& compressed);
CompressedClusters decode(const EncodedClusters& encoded, SimdTarget simd);

Clusters decompress(const CompressedClusters& compressed, const DecodeSettings& settings,
                    SimdTarget simd);

}  // namespace driftlock::reference
