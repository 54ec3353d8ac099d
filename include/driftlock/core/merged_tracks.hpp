#pragma once

// The result of merging, which docs/merging.md describes.

#include <driftlock/core/tracks.hpp>

namespace driftlock {

/// Truncated means of the corrected charge per path, in ADC counts per cm. There is one for each
/// chamber, and the last is over all chambers. A mean of no samples is 0.
using ChargeMeans = std::array<float, kChambers + 1>;

/// One passage of a particle across the rows, called a leg. A looper gives one for each half turn.
struct MergedTrack {
  /// In the frame of `sector`, as if the particle flew outward.
  TrackState state;
  std::uint32_t sector;
  std::uint32_t crosses_electrode;  ///< 0 or 1.
  /// How many of its looper's legs come before it. The first is the primary leg.
  std::uint32_t leg;
  /// The index of the primary leg. A track that is no looper is its own primary leg.
  std::uint32_t primary;
  ChargeMeans dedx_total, dedx_peak;  ///< From the clusters' total charges and peak charges.

  bool operator==(const MergedTrack&) const = default;
};

// The bits of a track's claim on a cluster. Step 8 of docs/merging.md tells which claim wins.
inline constexpr std::uint32_t kClaimAttached = 1U << 30;    ///< Set in every claim.
inline constexpr std::uint32_t kClaimFitted = 1U << 29;      ///< The cluster is in the track's fit.
inline constexpr std::uint32_t kClaimPrimaryLeg = 1U << 28;  ///< The track's `leg` is 0.
inline constexpr std::uint32_t kClaimTube = 1U << 27;        ///< The track won it by its tube.
inline constexpr std::uint32_t kClaimSteep = 1U << 26;       ///< The fit could not reach it.
inline constexpr std::uint32_t kClaimTrackMask = kClaimSteep - 1;  ///< The track's index.
/// This word is no claim and names no track. It marks a cluster of a spiral that is too tight to be
/// tracked, which compression drops like the clusters of a steep end.
inline constexpr std::uint32_t kTightSpiral = kClaimSteep;

/// The track that a word of the attachment names, or kNoIndex.
constexpr std::uint32_t claiming_track(std::uint32_t word) {
  return word == 0 || word == kTightSpiral ? kNoIndex : word & kClaimTrackMask;
}

/// Whole tracks, in the order of their first sector tracks.
struct MergedTracks {
  HostArray<MergedTrack> records;
  /// For each track the clusters in its fit, and those that the fit rejected, both by ascending
  /// row. Together they hold at most one cluster of each row.
  Lists clusters = Lists::none();
  Lists rejected = Lists::none();
  /// For each cluster of the frame the winning claim with its track's index, kTightSpiral or 0.
  HostArray<std::uint32_t> attachment;

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(records.size()); }
  bool operator==(const MergedTracks&) const = default;
};

/// Throws InputError unless the columns can be read as a table.
void check_layout(const MergedTracks& tracks);

/// Throws InputError unless the columns fit together, every index names something that exists, and
/// no track has a cluster twice.
void validate(const MergedTracks& tracks, const DetectorShape& shape DRIFTLOCK_OR_ALICE);

/// Throws InputError if there are more tracks than claims can name.
void check_track_count(std::size_t count);

}  // namespace driftlock
