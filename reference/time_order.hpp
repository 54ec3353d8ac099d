#pragma once

#include <driftlock/core/clusters.hpp>

#include <bit>

namespace driftlock::reference {

// Tracks go by sector and start row, so their own order sweeps the whole frame again for each row.
// Working slab by slab keeps a long frame's clusters in the cache, and changes no result.

inline constexpr std::uint32_t kSlabBins = 512;

/// The indices below `count` by `key_of`, which is below `keys`, and then ascending.
template <class KeyOf>
HostArray<std::uint32_t> ordered_by(std::uint32_t count, std::uint32_t keys, KeyOf key_of) {
  HostArray<std::uint32_t> key(count);
  HostArray<std::uint32_t> next(keys + 1, 0);
  for (std::uint32_t i = 0; i < count; ++i) key[i] = key_of(i);
  for (const std::uint32_t each : key) ++next[each];
  counts_to_starts(next);
  HostArray<std::uint32_t> order(count);
  for (std::uint32_t i = 0; i < count; ++i) order[next[key[i]]++] = i;
  return order;
}

/// By sector and slab. `cluster_of(i)` is a cluster of track i, or kNoIndex.
template <class FirstOf>
HostArray<std::uint32_t> in_time_order(const Clusters& clusters, std::uint32_t count,
                                       FirstOf cluster_of) {
  constexpr std::uint32_t kSlab = kSlabBins * kPositionUnits;
  constexpr std::uint32_t kSlabs = kPackedTimeMask / kSlab + 1;
  return ordered_by(count, kSectors * kSlabs, [&](std::uint32_t i) -> std::uint32_t {
    const ClusterId id = cluster_of(i);
    if (id == kNoIndex) return 0;
    return group_of(clusters.row_start, id) / kRows * kSlabs +
           clusters.records[id].time_packed() / kSlab;
  });
}

/// A record may straddle two cache lines.
template <class T>
void prefetch(const T& record) {
  __builtin_prefetch(&record);
  if constexpr (!std::has_single_bit(sizeof record))
    __builtin_prefetch(reinterpret_cast<const char*>(&record) + sizeof record - 1);
}

/// A track's clusters lie a row apart in memory, where no hardware foresees them. Asked for all at
/// once, their cache misses overlap.
template <class... Columns>
void prefetch(ConstSpan<ClusterId> track, const Columns*... columns) {
  for (const ClusterId id : track) (prefetch(columns[id]), ...);
}

inline ClusterId first_of(ConstSpan<ClusterId> track) {
  return track.empty() ? kNoIndex : track[0];
}

}  // namespace driftlock::reference
