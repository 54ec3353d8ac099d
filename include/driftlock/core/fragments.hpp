#pragma once

// The fragments of docs/clustering.md, within which its step 3 looks for noisy pads.

#include <driftlock/base/portability.hpp>
#include <driftlock/core/stage_settings.hpp>

#include <cstdint>

namespace driftlock {

/// A cluster depends on charges up to this many time bins from its peak: 2 for its members, 2 for
/// the peaks that share those, 3 for these peaks' rivals, and 1 for the rivals' neighbours.
inline constexpr std::uint32_t kHaloBins = 8;

/// `cluster.noisyOccupancy` counts in thousandths of the bins that a fragment owns, as in O2.
inline constexpr std::uint32_t kNoisyOccupancyUnits = 1000;

/// Divides a frame's time bins into overlapping fragments. Every bin is owned by exactly one of
/// them, and a fragment also sees kHaloBins on either side of its own. So the division changes a
/// result only through the noisy pads and the time limit.
class Fragments {
 public:
  /// `run.lastTimeBin` must be a bin or 0, and no longer automatic; see `resolve_last_time_bin`.
  Fragments(const RunSettings& run, const ClusterSettings& cluster);

  /// Digits lie before this time bin.
  DRIFTLOCK_HOST_DEVICE std::uint32_t time_limit() const { return time_limit_; }
  DRIFTLOCK_HOST_DEVICE std::uint32_t count() const { return count_; }
  /// How many fragments, from the first, the noisy-pad check examines.
  DRIFTLOCK_HOST_DEVICE std::uint32_t examined() const { return examined_; }
  /// Time bins from the start of one fragment to the start of the next.
  DRIFTLOCK_HOST_DEVICE std::uint32_t stride() const { return stride_; }

  /// A fragment owns the bins from `owned_begin` to before `owned_end`.
  DRIFTLOCK_HOST_DEVICE std::uint32_t owned_begin(std::uint32_t fragment) const {
    return fragment == 0 ? 0 : fragment * stride_ + kHaloBins;
  }
  DRIFTLOCK_HOST_DEVICE std::uint32_t owned_end(std::uint32_t fragment) const {
    return fragment + 1 == count_ ? time_limit_ : owned_begin(fragment + 1);
  }
  DRIFTLOCK_HOST_DEVICE std::uint32_t owner_of(std::uint32_t time_bin) const {
    const std::uint32_t fragment = time_bin < kHaloBins ? 0 : (time_bin - kHaloBins) / stride_;
    return fragment < count_ ? fragment : count_ - 1;
  }

 private:
  std::uint32_t time_limit_;
  std::uint32_t stride_;
  std::uint32_t count_;
  std::uint32_t examined_;
};

/// Whether the pad is one of the 458 in each sector that O2 never examines for noise
/// (`cluster.o2NoisyPads`). They are pads 0 to 7 of some rows, and the last two pads of row 151.
DRIFTLOCK_HOST_DEVICE constexpr bool o2_overlooks_pad(std::uint32_t row, std::uint32_t pad) {
  // Each word covers 64 rows, and has a bit set for each row whose first eight pads are overlooked.
  const std::uint64_t rows = row < 64    ? 0xB4252B81684B60ACULL
                             : row < 128 ? 0x958213425702B80AULL
                                         : 0x8584B0ULL;
  return pad < 8 ? (rows >> row % 64 & 1) != 0 : row == 151 && pad >= 136;
}

}  // namespace driftlock
