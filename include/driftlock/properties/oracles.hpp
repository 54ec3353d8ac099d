#pragma once

// Each stage by serial brute force: slow, and short enough to check against docs/ by eye. They
// share no search, predicate or ordering with any back end.

#include <driftlock/core/backend.hpp>

namespace driftlock::oracle {

/// Shares no formula with the back ends either.
Clusters cluster(const Digits& digits, const Conditions& conditions);

/// Shares only the activation functions. The result includes the peaks and their windows.
Clusters cluster_neurally(const Digits& digits, const Conditions& conditions);

/// Uses the shared formulas, which the tests of core/ hold against double precision. The result
/// includes the trace.
SectorTracks track(const Clusters& clusters, const Conditions& conditions);

/// Uses the shared formulas too.
MergedTracks merge(const Clusters& clusters, const SectorTracks& tracks,
                   const Conditions& conditions);

/// What compressing and then decompressing must give.
Clusters round_trip(const Clusters& clusters, const MergedTracks& tracks, const Settings& settings);

/// A row's clusters as they must be stored if none is attached.
std::vector<Cluster> unattached_order(ConstSpan<Cluster> row, const CompressSettings& settings);

/// The canonical order within a row, as a key.
std::array<std::uint32_t, 7> canonical_key(const Cluster& cluster);

/// Clusters of each global row, in any order, as a frame.
Clusters frame_of(std::vector<std::pair<std::uint32_t, Cluster>> clusters);

}  // namespace driftlock::oracle
