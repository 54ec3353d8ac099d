#pragma once

// The steps of sector tracking, in order, each over all sectors at once. docs/tracking.md has the
// rules that they follow.

#include <driftlock/gpu/kernels/row_table.hpp>
#include <driftlock/gpu/kernels/tracking/hits.hpp>

namespace driftlock::gpu {

// What a table of hits holds for a row without one.
inline constexpr ClusterId kEmptyRow = kNoIndex;
inline constexpr ClusterId kDeadRow = kNoIndex - 1;

/// A loop over all rows that skips those outside keeps a warp's lanes in one line of a table.
struct RowRange {
  std::uint32_t first, last;

  __device__ bool has(std::uint32_t row) const { return row >= first && row <= last; }
};

/// A tracklet or track, still mirrored on side C, whose hits lie in a table.
struct Draft {
  TrackState state;
  std::uint32_t sector;
  std::uint32_t hits;  ///< 0 if it was rejected.
  std::uint32_t first_row, last_row;
  std::uint32_t column;
  std::uint32_t weight;  ///< Of a tracklet.
  std::uint32_t id;      ///< A tracklet's is the rank of its start hit.

  __device__ RowRange rows() const { return {first_row, last_row}; }
};

struct Links {
  DeviceArray<ClusterId> up, down;  ///< Mutual links only.
  DeviceArray<ClusterId> start_hits;
  /// Their ranks by sector, and then so that neighbours fly side by side, and a warp that follows
  /// them reads the same hits. No result depends on this order.
  DeviceArray<std::uint32_t> by_course;
};

Links find_links(Stream& stream, const HitsView& hits, const LinkSettings& settings);

struct Drafts {
  DeviceArray<Draft> list;
  DeviceArray<ClusterId> table;
};

/// One tracklet for each start hit, in the order of their courses.
Drafts construct_tracklets(Stream& stream, const HitsView& hits, const Links& links,
                           const TrackingModel& model, TrackletLaunch mode);

/// Shares out contested hits, and cuts the tracklets into local tracks. These take over the table.
Drafts select_tracks(Stream& stream, const HitsView& hits, ConstSpan<Draft> tracklets,
                     DeviceArray<ClusterId> table, const TrackingModel& model);

/// One draft for each end that points into a neighbouring sector, by parent and inner end first.
Drafts extrapolate(Stream& stream, const HitsView& hits, const Drafts& local,
                   const TrackingModel& model);

}  // namespace driftlock::gpu
