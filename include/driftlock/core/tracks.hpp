#pragma once

#include <driftlock/core/clusters.hpp>

#include <optional>

namespace driftlock {

/// A helix at the plane `x` of a sector's frame. In a uniform field without material the covariance
/// splits into a (y, s, q) and a (z, t) block, where s is sin_phi, t dz_ds and q q_over_pt.
template <class Real>
struct TrackStateOf {
  Real x, y, z, sin_phi, dz_ds, q_over_pt;
  Real z_offset;  ///< In continuous time, z + z_offset is the position along the whole frame.
  Real c_yy, c_ys, c_ss, c_yq, c_sq, c_qq;
  Real c_zz, c_zt, c_tt;
  Real chi2;

  bool operator==(const TrackStateOf&) const = default;
};

using TrackState = TrackStateOf<float>;

/// The members of a state in order, for code that treats them all alike.
template <class Real>
inline constexpr std::array<Real TrackStateOf<Real>::*, 17> kStateMembers{
    &TrackStateOf<Real>::x,        &TrackStateOf<Real>::y,     &TrackStateOf<Real>::z,
    &TrackStateOf<Real>::sin_phi,  &TrackStateOf<Real>::dz_ds, &TrackStateOf<Real>::q_over_pt,
    &TrackStateOf<Real>::z_offset, &TrackStateOf<Real>::c_yy,  &TrackStateOf<Real>::c_ys,
    &TrackStateOf<Real>::c_ss,     &TrackStateOf<Real>::c_yq,  &TrackStateOf<Real>::c_sq,
    &TrackStateOf<Real>::c_qq,     &TrackStateOf<Real>::c_zz,  &TrackStateOf<Real>::c_zt,
    &TrackStateOf<Real>::c_tt,     &TrackStateOf<Real>::chi2};

inline constexpr std::array<const char*, 17> kStateNames{
    "x",    "y",    "z",    "sin_phi", "dz_ds", "q_over_pt", "z_offset", "c_yy", "c_ys",
    "c_ss", "c_yq", "c_sq", "c_qq",    "c_zz",  "c_zt",      "c_tt",     "chi2"};

/// Track ids hold a position within a sector in this many bits.
inline constexpr std::uint32_t kTrackIdBits = 24;

struct SectorTrack {
  TrackState state;
  /// A local track's position in its sector. For an extrapolated track, the parent's sector in the
  /// top 8 bits and the parent's id below.
  std::uint32_t id;
  std::uint32_t extrapolated;  ///< 0 or 1.

  bool operator==(const SectorTrack&) const = default;
};

/// What the link finder gives: for each cluster its partner two rows out and two rows in, after
/// cleaning, or kNoIndex.
struct HitLinks {
  HostArray<ClusterId> up, down;

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(up.size()); }
  bool operator==(const HitLinks&) const = default;
};

/// A candidate as the constructor leaves it, before hits are shared out.
struct Tracklet {
  TrackState state;  ///< All zero if the candidate was rejected.
  ClusterId start_hit;
  std::uint32_t hits;  ///< 0 if the candidate was rejected.
  std::uint32_t weight;

  bool operator==(const Tracklet&) const = default;
};

/// What the tracklet constructor gives.
struct TrackletList {
  /// One for each start hit, ascending.
  HostArray<Tracklet> records;
  /// For each tracklet its hits, and the dead rows between its first and its last hit, both by
  /// ascending row. A rejected tracklet has neither.
  Lists clusters = Lists::none(), dead_rows = Lists::none();

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(records.size()); }
  bool operator==(const TrackletList&) const = default;
};

/// The data between the substages of tracking, which tells where two back ends part.
struct TrackingTrace {
  /// As in HitLinks.
  HostArray<ClusterId> link_up, link_down;
  /// As in TrackletList. A back end may leave both of the lists absent.
  HostArray<Tracklet> tracklets;
  Lists tracklet_clusters, dead_rows;

  bool operator==(const TrackingTrace&) const = default;
};

/// Tracks by sector. Within one, local tracks come first, by (tracklet, piece), and then
/// extrapolated tracks, by (parent's sector, parent, inner end before outer).
struct SectorTracks {
  HostArray<std::uint32_t> sector_start = HostArray<std::uint32_t>(kSectors + 1, 0);
  HostArray<SectorTrack> records;
  /// For each track its clusters, by ascending row.
  Lists clusters = Lists::none();
  /// Present with `processing.trace`, if the back end has these substages.
  std::optional<TrackingTrace> trace;

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(records.size()); }
  bool operator==(const SectorTracks&) const = default;
};

/// Throws InputError unless the columns can be read as a table.
void check_layout(const SectorTracks& tracks);

/// Throws InputError unless the columns fit together, and name only the detector's sectors and
/// clusters below `cluster_count`.
void validate(const SectorTracks& tracks, std::uint32_t cluster_count,
              const DetectorShape& shape DRIFTLOCK_OR_ALICE);

/// The start hits of step 4 of docs/tracking.md, ascending. The links must be valid.
HostArray<ClusterId> start_hits_of(const HitLinks& links);

/// Throw InputError unless the columns have matching lengths. The tracklets' lists may be absent.
void check_layout(const HitLinks& links);
void check_layout(const TrackletList& tracklets);

/// Throw InputError unless the next substage can work on this, as docs/steps.md defines.
void validate(const HitLinks& links, const Clusters& clusters,
              const DetectorShape& shape DRIFTLOCK_OR_ALICE);
void validate(const TrackletList& tracklets, const Clusters& clusters,
              const DetectorShape& shape DRIFTLOCK_OR_ALICE);
void validate_local_tracks(const SectorTracks& tracks, const Clusters& clusters,
                           const DetectorShape& shape DRIFTLOCK_OR_ALICE);

/// Throws InputError if a sector has more tracks than ids can name.
void check_track_ids(ConstSpan<std::uint32_t> sector_start);

/// What scoring needs of any program's tracks.
struct TrackSummary {
  HostArray<float> q_over_pt;
  Lists clusters = Lists::none();
  /// Empty for tracks that belong to no one sector.
  HostArray<std::uint8_t> sector;
};

}  // namespace driftlock
