#pragma once

// The GPU stages. Each queues its kernels on the stream, and waits only for the counts that size
// its allocations.

#include "gpu/kernels/products.hpp"

namespace driftlock {
// Most kernels read only their own group of settings, and need not see the others.
struct Conditions;
struct Settings;
}  // namespace driftlock

namespace driftlock::gpu {

/// The rows of a sector, in device memory.
using Geometry = ConstSpan<RowGeometry>;

DeviceDigits unpack(Stream& stream, Geometry geometry, const Pages& pages,
                    const Settings& settings);

/// The digits have passed `check_clustering_input`.
DeviceClusters find_clusters(Stream& stream, Geometry geometry, const DeviceDigits& digits,
                             const Conditions& conditions);

DeviceTracks find_tracks(Stream& stream, Geometry geometry, const DeviceClusters& clusters,
                         const Conditions& conditions);

DeviceSectorOutput write_sectors(Stream& stream, Geometry geometry, const DeviceClusters& clusters,
                                 const DeviceTracks& tracks, const RunSettings& run);

DeviceMergedTracks merge_tracks(Stream& stream, Geometry geometry, const DeviceClusters& clusters,
                                const DeviceTracks& sector_tracks, const Conditions& conditions);

DeviceCompressed compress(Stream& stream, Geometry geometry, const DeviceClusters& clusters,
                          const DeviceMergedTracks& tracks, const Settings& settings);

DeviceEncoded encode(Stream& stream, const DeviceCompressed& compressed);
DeviceCompressed decode(Stream& stream, const DeviceEncoded& encoded);

DeviceClusters decompress(Stream& stream, Geometry geometry, const DeviceCompressed& compressed,
                          const DecodeSettings& settings);

}  // namespace driftlock::gpu
