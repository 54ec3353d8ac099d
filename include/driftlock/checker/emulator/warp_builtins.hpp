#pragma once

// A thread's position, and CUDA's warp operations.

#include <driftlock/checker/emulator/calls.hpp>
#include <driftlock/checker/emulator/dim3.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): CUDA's own names.

// The scheduler writes these under other names. They are constant while a GPU thread lives.
extern __thread const uint3 threadIdx __asm__("driftlock_thread_index") DRIFTLOCK_EMULATOR_STATE;
extern __thread const uint3 blockIdx __asm__("driftlock_block_index") DRIFTLOCK_EMULATOR_STATE;
extern __thread const dim3 blockDim __asm__("driftlock_block_size") DRIFTLOCK_EMULATOR_STATE;
extern __thread const dim3 gridDim __asm__("driftlock_grid_size") DRIFTLOCK_EMULATOR_STATE;
#ifdef __AMDGCN_WAVEFRONT_SIZE
inline constexpr int warpSize = __AMDGCN_WAVEFRONT_SIZE;  // HIP lets it size an array.
#else
extern __thread const int warpSize __asm__("driftlock_warp_size") DRIFTLOCK_EMULATOR_STATE;
#endif

namespace driftlock::emulator {

// Lane masks are 64 bits wide, so that one source serves both warp widths, unless it is plain CUDA.
#ifdef DRIFTLOCK_32_LANES
using LaneMask = unsigned;
#else
using LaneMask = unsigned long long;
#endif

inline unsigned rank_in_block() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
inline unsigned lane() { return rank_in_block() & (warpSize - 1); }

inline unsigned checked_width(int width) {
  if (width < 1 || width > warpSize || (width & (width - 1)) != 0) report_shuffle_width();
  return width;
}

// The lane that each kind of shuffle reads, within groups of `width` lanes.
inline unsigned lane_at(unsigned index, unsigned width) {
  return (lane() & ~(width - 1)) | (index & (width - 1));
}
inline unsigned lane_below(unsigned distance, unsigned width) {
  return (lane() & (width - 1)) >= distance ? lane() - distance : lane();
}
inline unsigned lane_above(unsigned distance, unsigned width) {
  return distance < width - (lane() & (width - 1)) ? lane() + distance : lane();
}
inline unsigned lane_across(unsigned bits, unsigned width) {
  return (lane() ^ bits) <= (lane() | (width - 1)) ? lane() ^ bits : lane();
}

template <class T>
std::uint64_t bits_of(T value) {
  static_assert(sizeof value <= sizeof(std::uint64_t));
  std::uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return bits;
}
template <class T>
T from_bits(std::uint64_t bits) {
  T value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T>
T shuffle(Lanes lanes, std::uint64_t mask, T value, unsigned source_lane) {
  return from_bits<T>(
      warp_collective(Collective::kShuffle, lanes, mask, bits_of(value), source_lane));
}
inline LaneMask ballot(Lanes lanes, std::uint64_t mask, bool predicate) {
  return warp_collective(Collective::kBallot, lanes, mask, predicate ? 1 : 0, 0);
}

/// Folds the values of the mask's lanes, from the lowest lane up.
template <class T, class Combine>
T reduce(LaneMask mask, T value, Combine combine) {
  LaneMask rest = ballot(Lanes::kNamed, mask, true);
  T result = shuffle(Lanes::kNamed, mask, value, __builtin_ctzll(rest));
  while ((rest &= rest - 1) != 0) {
    result = combine(result, shuffle(Lanes::kNamed, mask, value, __builtin_ctzll(rest)));
  }
  return result;
}

}  // namespace driftlock::emulator

#define DRIFTLOCK_MASK driftlock::emulator::LaneMask
#define DRIFTLOCK_NAMED driftlock::emulator::Lanes::kNamed

inline void __syncwarp(DRIFTLOCK_MASK mask) {
  warp_collective(driftlock::emulator::Collective::kSync, DRIFTLOCK_NAMED, mask, 0, 0);
}
inline void __syncwarp() {
  warp_collective(driftlock::emulator::Collective::kSync, driftlock::emulator::Lanes::kLiving,
                  ~0ULL, 0, 0);
}
inline DRIFTLOCK_MASK __activemask() {
  return ballot(driftlock::emulator::Lanes::kActive, 0, true);
}
inline DRIFTLOCK_MASK __ballot_sync(DRIFTLOCK_MASK mask, int predicate) {
  return ballot(DRIFTLOCK_NAMED, mask, predicate != 0);
}
inline int __any_sync(DRIFTLOCK_MASK mask, int predicate) {
  return __ballot_sync(mask, predicate) != 0;
}
inline int __all_sync(DRIFTLOCK_MASK mask, int predicate) {
  return __ballot_sync(mask, predicate == 0) == 0;
}

template <class T>
DRIFTLOCK_MASK __match_any_sync(DRIFTLOCK_MASK mask, T value) {
  return warp_collective(driftlock::emulator::Collective::kMatch, DRIFTLOCK_NAMED, mask,
                         driftlock::emulator::bits_of(value), 0);
}
template <class T>
DRIFTLOCK_MASK __match_all_sync(DRIFTLOCK_MASK mask, T value, int* all_equal) {
  const DRIFTLOCK_MASK equal = __match_any_sync(mask, value);
  *all_equal = equal == __ballot_sync(mask, 1);
  return *all_equal != 0 ? mask : 0;
}

// The result has the promoted type, as that of CUDA's overloads has.
#define DRIFTLOCK_SHUFFLE(name, source)                                                            \
  template <class T>                                                                               \
  auto name(DRIFTLOCK_MASK mask, T value, unsigned where, int width = warpSize) {                  \
    return shuffle(DRIFTLOCK_NAMED, mask, +value,                                                  \
                   driftlock::emulator::source(where, driftlock::emulator::checked_width(width))); \
  }
DRIFTLOCK_SHUFFLE(__shfl_sync, lane_at)
DRIFTLOCK_SHUFFLE(__shfl_up_sync, lane_below)
DRIFTLOCK_SHUFFLE(__shfl_down_sync, lane_above)
DRIFTLOCK_SHUFFLE(__shfl_xor_sync, lane_across)
#undef DRIFTLOCK_SHUFFLE

#define DRIFTLOCK_REDUCE(name, combined)                                                       \
  template <class T>                                                                           \
  auto name(DRIFTLOCK_MASK mask, T value) {                                                    \
    return driftlock::emulator::reduce(mask, +value, [](auto a, auto b) { return combined; }); \
  }
DRIFTLOCK_REDUCE(__reduce_add_sync, a + b)
DRIFTLOCK_REDUCE(__reduce_min_sync, b < a ? b : a)
DRIFTLOCK_REDUCE(__reduce_max_sync, a < b ? b : a)
DRIFTLOCK_REDUCE(__reduce_and_sync, (a & b))
DRIFTLOCK_REDUCE(__reduce_or_sync, a | b)
DRIFTLOCK_REDUCE(__reduce_xor_sync, a ^ b)
#undef DRIFTLOCK_REDUCE

#undef DRIFTLOCK_MASK
#undef DRIFTLOCK_NAMED

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
