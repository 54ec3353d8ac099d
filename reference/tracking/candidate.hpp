#pragma once

#include <driftlock/reference/tracking/sector_hits.hpp>

namespace driftlock::reference {

inline constexpr ClusterId kEmptyRow = kNoIndex;
inline constexpr ClusterId kDeadRow = kNoIndex - 1;

/// A track in the making.
struct Candidate {
  TrackState state{};
  /// Where the next sweep takes it up. A row outside the sector means that it takes no part.
  std::int32_t next_row = -1;
  std::uint32_t hits = 0;
  std::uint32_t misses = 0;  ///< Consecutive.
  /// The rows of the first and the last hit that following has accepted.
  std::uint32_t first_row = kRows;
  std::uint32_t last_row = 0;

  ClusterId start_hit = kNoIndex;  ///< None for an extrapolation.
  std::uint32_t start_row = 0;
  std::uint32_t seed_end_row = 0;
  std::uint32_t seed_hits = 0;
  formulas::YZ<float> seed_end{};
  std::uint32_t weight = 0;

  /// For each row a hit, kEmptyRow or kDeadRow.
  std::array<ClusterId, kRows> row_hit;

  Candidate() { row_hit.fill(kEmptyRow); }
};

/// For each hit of a sector, from its first, a partner two rows away or kNoIndex.
struct SectorLinks {
  ClusterId first_id;
  HostArray<ClusterId> up, down;

  [[nodiscard]] ClusterId above(ClusterId id) const { return up[id - first_id]; }
  [[nodiscard]] ClusterId below(ClusterId id) const { return down[id - first_id]; }
};

enum class Heading { kInward = -1, kOutward = 1 };

/// The vectorised parts of tracking, for one instruction set.
struct TrackingRoutines {
  /// Links each hit of `row` to its straightest pair of partners.
  void (*link_row)(const SectorHits&, std::uint32_t row, const LinkSettings&, SectorLinks&);
  /// Fits each candidate along the chain of links from its start hit. They ascend in start row.
  void (*fit_seeds)(const SectorHits&, const SectorLinks&, const TrackingModel&, Span<Candidate>);
  /// Follows each candidate from its `next_row` until it is lost or leaves the sector.
  void (*follow)(const SectorHits&, const TrackingModel&, Heading, Span<Candidate>);
};

TrackingRoutines tracking_routines(SimdTarget simd);

}  // namespace driftlock::reference
