#pragma once

#include <driftlock/core/portability.hpp>
#include <driftlock/core/settings.hpp>

#include <cstdint>

namespace driftlock {

/// A cluster depends on charges up to this many time bins from its peak.
inline constexpr std::uint32_t kHaloBins = 8;

/// The division of the processed time range into overlapping fragments. Each owns the bins that are
/// not in a halo, and the owned ranges tile the whole. Only the noisy-pad check can tell them
/// apart.
class Fragments {
 public:
  /// `run.lastTimeBin` must not be automatic any more.
  Fragments(const RunSettings& run, const ClusterSettings& cluster);

  /// Digits lie before this time bin.
  DRIFTLOCK_HOST_DEVICE std::uint32_t time_limit() const { return time_limit_; }
  DRIFTLOCK_HOST_DEVICE std::uint32_t count() const { return count_; }
  /// How many fragments, from the first, the noisy-pad check examines.
  DRIFTLOCK_HOST_DEVICE std::uint32_t examined() const { return examined_; }
  /// Time bins from the start of one fragment to the start of the next.
  DRIFTLOCK_HOST_DEVICE std::uint32_t stride() const { return stride_; }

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

/// Whether O2's noisy-pad check overlooks the pad (`cluster.o2NoisyPads`).
DRIFTLOCK_HOST_DEVICE constexpr bool o2_overlooks_pad(std::uint32_t row, std::uint32_t pad) {
  // Bit r is set for each row r whose first eight pads are overlooked.
  const std::uint64_t rows = row < 64    ? 0xB4252B81684B60ACULL
                             : row < 128 ? 0x958213425702B80AULL
                                         : 0x8584B0ULL;
  return pad < 8 ? (rows >> row % 64 & 1) != 0 : row == 151 && pad >= 136;
}

}  // namespace driftlock
