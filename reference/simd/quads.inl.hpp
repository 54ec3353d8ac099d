// Four neighbouring values for each lane. Plain loads and a transposition cost a fraction of four
// gathers, which many processors run as microcode.

#if defined(DRIFTLOCK_REFERENCE_QUADS) == defined(HWY_TARGET_TOGGLE)
#ifdef DRIFTLOCK_REFERENCE_QUADS
#undef DRIFTLOCK_REFERENCE_QUADS
#else
#define DRIFTLOCK_REFERENCE_QUADS
#endif

#include "reference/simd/lanes.inl.hpp"

DRIFTLOCK_BEGIN_LANES

#if HWY_TARGET == HWY_SCALAR

HWY_INLINE std::array<Ints, 4> load_quads(const std::int32_t* values, const std::int32_t* index,
                                          std::ptrdiff_t offset) {
  const std::int32_t* first = values + (*index + offset);
  return {load(first), load(first + 1), load(first + 2), load(first + 3)};
}

#else

/// Block b of the result is the quad of lane 4 b.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_blocks(Tag tag, const std::int32_t* values, const std::int32_t* index,
                                    std::ptrdiff_t offset) {
  constexpr std::size_t kCount = hn::MaxLanes(Tag());
  if constexpr (kCount == 4) {
    return hn::LoadU(tag, values + (*index + offset));
  } else {
    return hn::Combine(tag, load_blocks(hn::Half<Tag>(), values, index + kCount / 2, offset),
                       load_blocks(hn::Half<Tag>(), values, index, offset));
  }
}

/// Lane i of result k is `values[index[i] + offset + k]`.
HWY_INLINE std::array<Ints, 4> load_quads(const std::int32_t* values, const std::int32_t* index,
                                          std::ptrdiff_t offset) {
  const Ints a = load_blocks(kInt, values, index, offset);
  const Ints b = load_blocks(kInt, values, index + 1, offset);
  const Ints c = load_blocks(kInt, values, index + 2, offset);
  const Ints d = load_blocks(kInt, values, index + 3, offset);
  const Ints low_ac = hn::InterleaveLower(kInt, a, c);
  const Ints low_bd = hn::InterleaveLower(kInt, b, d);
  const Ints high_ac = hn::InterleaveUpper(kInt, a, c);
  const Ints high_bd = hn::InterleaveUpper(kInt, b, d);
  return {hn::InterleaveLower(kInt, low_ac, low_bd), hn::InterleaveUpper(kInt, low_ac, low_bd),
          hn::InterleaveLower(kInt, high_ac, high_bd), hn::InterleaveUpper(kInt, high_ac, high_bd)};
}

#endif

DRIFTLOCK_END_LANES

#endif
