#pragma once

// Ways to make whole use of a memory transaction.

#include <driftlock/gpu/runtime/launch.hpp>

#include <bit>

namespace driftlock::gpu {

/// A record of 8 or 16 bytes that moves in one instruction, and not a word at a time.
template <class T>
class Whole {
 public:
  Whole() = default;
  __device__ Whole(const T& value) : bits_(std::bit_cast<Bits>(value)) {}
  __device__ T get() const { return std::bit_cast<T>(bits_); }

 private:
  using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, __uint128_t>;
  Bits bits_;
};

constexpr Grid one_thread_per(std::size_t items, std::size_t items_per_thread) {
  return one_thread_per((items + items_per_thread - 1) / items_per_thread);
}

/// The items of this block in such a grid. Its threads go through them side by side.
struct BlockRun {
  __device__ BlockRun(std::size_t items, std::size_t items_per_thread)
      : first(items_per_thread * blockIdx.x * blockDim.x),
        last(first + items_per_thread * blockDim.x) {
    if (last > items) last = items;
  }

  std::size_t first, last;
};

/// Copies to shared memory. The whole block must call it, and pass a barrier before it reads.
template <class T, std::size_t kCapacity>
__device__ ConstSpan<T> stage(ConstSpan<T> from, std::array<T, kCapacity>& to) {
  for (std::size_t i = threadIdx.x; i < from.size(); i += blockDim.x) to[i] = from[i];
  return {to.data(), from.size()};
}

}  // namespace driftlock::gpu
