#pragma once

// Finds the segments or legs that may belong to one particle. They are sorted by a key of their
// group, a bin of their slope, and their z.

#include <driftlock/core/formulas/merging.hpp>
#include <driftlock/gpu/primitives/search.hpp>

namespace driftlock::gpu {

inline constexpr int kSlopeBinBits = 8;
inline constexpr int kSlopeGroupBits = 6;
inline constexpr int kSlopeKeyBits = kSlopeGroupBits + kSlopeBinBits + 32;
/// For an item that no search is to find.
inline constexpr std::uint64_t kNoSlopeKey = (std::uint64_t{1} << kSlopeKeyBits) - 1;

/// Bits that ascend as the number does.
__device__ inline std::uint32_t ordered_bits(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return (bits >> 31) != 0 ? ~bits : bits | 1U << 31;
}

__device__ inline std::uint32_t slope_bin(float dz_ds) {
  constexpr float kBins = 1 << kSlopeBinBits;
  return static_cast<std::uint32_t>(formulas::clamped(dz_ds * 16 + kBins / 2, 0.0F, kBins - 1));
}

__device__ inline std::uint64_t slope_key(std::uint32_t group, std::uint32_t bin, float z) {
  return std::uint64_t{group << kSlopeBinBits | bin} << 32 | ordered_bits(z);
}

struct SlopeIndex {
  ConstSpan<std::uint64_t> keys;  ///< Ascending.
  ConstSpan<std::uint32_t> items;

  /// Calls `visit(item)` for those of the group within `max_slope` and kMaxPartnerZCm, and for some
  /// that are a little further.
  template <class Visit>
  __device__ void for_each_about(std::uint32_t group, float dz_ds, float z, float max_slope,
                                 Visit visit) const {
    const float slopes = max_slope + 0.001F;
    for (std::uint32_t bin = slope_bin(dz_ds - slopes); bin <= slope_bin(dz_ds + slopes); ++bin) {
      const std::uint64_t last = slope_key(group, bin, z + (kMaxPartnerZCm + 1));
      for (std::uint32_t i = lower_bound(keys, slope_key(group, bin, z - (kMaxPartnerZCm + 1)));
           i < keys.size() && keys[i] <= last; ++i) {
        visit(items[i]);
      }
    }
  }
};

}  // namespace driftlock::gpu
