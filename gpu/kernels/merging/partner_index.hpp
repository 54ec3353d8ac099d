#pragma once

// The search for partners in steps 2 and 7 of docs/merging.md. Segments or the ends of legs are
// sorted by a key of three parts: their group, such as the sector, a bin of their slope or
// their bearing, and the 32
// bits of their z. The keys only narrow the search, so their constants change no result.

#include <driftlock/core/formulas/merging.hpp>
#include "gpu/primitives/search.hpp"

namespace driftlock::gpu {

inline constexpr int kPartnerBinBits = 8;
inline constexpr int kPartnerGroupBits = 6;
inline constexpr int kPartnerKeyBits = kPartnerGroupBits + kPartnerBinBits + 32;
/// For an item that no search is to find.
inline constexpr std::uint64_t kNoPartnerKey = (std::uint64_t{1} << kPartnerKeyBits) - 1;

/// An unsigned integer that sorts as the number does. Bit 31 of a float is its sign.
__device__ inline std::uint32_t ordered_bits(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return (bits >> 31) != 0 ? ~bits : bits | 1U << 31;
}

/// The number that has these `ordered_bits`.
__device__ inline float from_ordered_bits(std::uint32_t bits) {
  return std::bit_cast<float>((bits >> 31) != 0 ? bits & ~(1U << 31) : ~bits);
}

__device__ inline std::uint32_t bin_of(float value) {
  constexpr float kBins = 1 << kPartnerBinBits;
  constexpr float kBinsPerUnit = 16;  // A bin is a little narrower than `merge.maxSlope`.
  return static_cast<std::uint32_t>(
      formulas::clamped(value * kBinsPerUnit + kBins / 2, 0.0F, kBins - 1));
}

__device__ inline std::uint64_t partner_key(std::uint32_t group, std::uint32_t bin, float z) {
  return std::uint64_t{group << kPartnerBinBits | bin} << 32 | ordered_bits(z);
}

struct PartnerIndex {
  ConstSpan<std::uint64_t> keys;  ///< Ascending.
  ConstSpan<std::uint32_t> items;

  /// Calls `visit(item)` for those of the group within `reach` and kMaxPartnerZCm, and for some
  /// that are a little further.
  template <class Visit>
  __device__ void for_each_about(std::uint32_t group, float value, float z, float reach,
                                 Visit visit) const {
    // Both ranges are a little wider than the limits, so that rounding cannot hide an item.
    constexpr float kMargin = 0.001F;
    constexpr float kSearchZCm = kMaxPartnerZCm + 1;
    const float wide = reach + kMargin;
    for (std::uint32_t bin = bin_of(value - wide); bin <= bin_of(value + wide); ++bin) {
      const std::uint64_t last = partner_key(group, bin, z + kSearchZCm);
      for (std::uint32_t i = lower_bound(keys, partner_key(group, bin, z - kSearchZCm));
           i < keys.size() && keys[i] <= last; ++i) {
        visit(items[i]);
      }
    }
  }
};

}  // namespace driftlock::gpu
