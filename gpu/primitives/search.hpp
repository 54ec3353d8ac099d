#pragma once

#include <driftlock/gpu/runtime/launch.hpp>

namespace driftlock::gpu {

/// The first index from `first` to `last` whose value is not below `target`.
template <class T>
__device__ std::uint32_t lower_bound(const T* values, std::uint32_t first, std::uint32_t last,
                                     std::type_identity_t<T> target) {
  while (first < last) {
    const std::uint32_t middle = first + (last - first) / 2;
    if (values[middle] < target) {
      first = middle + 1;
    } else {
      last = middle;
    }
  }
  return first;
}

template <class T>
__device__ std::uint32_t lower_bound(ConstSpan<T> values, std::type_identity_t<T> target) {
  return lower_bound(values.data(), 0, static_cast<std::uint32_t>(values.size()), target);
}

/// The group that holds `item`, given each group's start.
__device__ inline std::uint32_t find_group(ConstSpan<std::uint32_t> start, std::uint32_t item) {
  return lower_bound(start, item + 1) - 1;
}

/// The same for one thread's items in ascending order, of which most share their group.
struct GroupCursor {
  ConstSpan<std::uint32_t> start;
  std::uint32_t group = 0, first = 0, last = 0;

  /// Returns whether the item lies in another group than the last one.
  __device__ bool move_to(std::uint32_t item) {
    if (item < last) return false;
    group = find_group(start, item);
    first = start[group];
    last = start[group + 1];
    return true;
  }
};

}  // namespace driftlock::gpu
