#pragma once

#include <driftlock/core/tracks.hpp>

namespace driftlock {

inline constexpr std::uint32_t kChambers = 4;

/// The first row of a read-out chamber; of the one after the last, kRows.
DRIFTLOCK_HOST_DEVICE constexpr std::uint32_t first_row_of(std::uint32_t chamber) {
  if (chamber < 2) return chamber == 0 ? 0 : 63;
  if (chamber < kChambers) return chamber == 2 ? 97 : 127;
  return kRows;
}

/// Truncated means of the charge per path, in ADC counts per cm: in each chamber, and last over all
/// of them. A mean of no samples is 0.
using ChargeMeans = std::array<float, kChambers + 1>;

/// A particle's way across the rows. A looper gives one for each half turn, called a leg.
struct MergedTrack {
  /// In the frame of `sector`, as if the particle flew outward.
  TrackState state;
  std::uint32_t sector;
  std::uint32_t crosses_electrode;  ///< 0 or 1.
  /// How many half turns lie between this leg and the looper's first, its primary leg. A track that
  /// is no looper is its own primary leg.
  std::uint32_t leg, primary;
  ChargeMeans dedx_total, dedx_peak;

  bool operator==(const MergedTrack&) const = default;
};

// The bits of a track's claim on a cluster. A cluster keeps the numerically largest.
inline constexpr std::uint32_t kClaimAttached = 1U << 30;  ///< Set in every claim.
inline constexpr std::uint32_t kClaimFitted = 1U << 29;
inline constexpr std::uint32_t kClaimPrimaryLeg = 1U << 28;
inline constexpr std::uint32_t kClaimTube = 1U << 27;  ///< Near the track, but on no track's lists.
inline constexpr std::uint32_t kClaimSteep = 1U << 26;  ///< Rejected as the fit did not reach it.
inline constexpr std::uint32_t kClaimTrackMask = kClaimSteep - 1;

/// Whole tracks, in the order of their first sector tracks.
struct MergedTracks {
  HostArray<MergedTrack> records;
  /// For each track the clusters in its fit, and those that the fit rejected, both by ascending
  /// row. Together they hold at most one cluster of each of the kRows rows.
  Lists clusters = Lists::none();
  Lists rejected = Lists::none();
  /// For each cluster of the frame the winning claim with its track's index, or 0.
  HostArray<std::uint32_t> attachment;

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(records.size()); }
  bool operator==(const MergedTracks&) const = default;
};

/// Throws InputError unless the columns can be read as a table.
void check_layout(const MergedTracks& tracks);

/// Throws InputError unless the columns fit together, every index names something that exists, and
/// no track has a cluster twice.
void validate(const MergedTracks& tracks);

/// Throws InputError if there are more tracks than claims can name.
void check_track_count(std::size_t count);

}  // namespace driftlock
