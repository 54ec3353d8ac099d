#pragma once

// The search for partners in steps 2 and 6 of docs/merging.md. Segments or the ends of legs are
// sorted by a key of three parts: their group, such as the sector, a bin of their slope, and the 32
// bits of their z. The keys only narrow the search, so their constants change no result.

#include <driftlock/core/formulas/merging.hpp>
#include "gpu/primitives/search.hpp"

namespace driftlock::gpu {

inline constexpr int kSlopeBinBits = 8;
inline constexpr int kSlopeGroupBits = 6;
inline constexpr int kSlopeKeyBits = kSlopeGroupBits + kSlopeBinBits + 32;
/// For an item that no search is to find.
inline constexpr std::uint64_t kNoSlopeKey = (std::uint64_t{1} << kSlopeKeyBits) - 1;

/// An unsigned integer that sorts as the number does. Bit 31 of a float is its sign.
__device__ inline std::uint32_t ordered_bits(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return (bits >> 31) != 0 ? ~bits : bits | 1U << 31;
}

__device__ inline std::uint32_t slope_bin(float dz_ds) {
  constexpr float kBins = 1 << kSlopeBinBits;
  constexpr float kBinsPerUnitSlope = 16;  // A bin is a little narrower than the default limit.
  return static_cast<std::uint32_t>(
      formulas::clamped(dz_ds * kBinsPerUnitSlope + kBins / 2, 0.0F, kBins - 1));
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
    // Both ranges are a little wider than the limits, so that rounding cannot hide an item.
    constexpr float kSlopeMargin = 0.001F;
    constexpr float kSearchZCm = kMaxPartnerZCm + 1;
    const float slopes = max_slope + kSlopeMargin;
    for (std::uint32_t bin = slope_bin(dz_ds - slopes); bin <= slope_bin(dz_ds + slopes); ++bin) {
      const std::uint64_t last = slope_key(group, bin, z + kSearchZCm);
      for (std::uint32_t i = lower_bound(keys, slope_key(group, bin, z - kSearchZCm));
           i < keys.size() && keys[i] <= last; ++i) {
        visit(items[i]);
      }
    }
  }
};

}  // namespace driftlock::gpu
