#pragma once

#include <driftlock/base/portability.hpp>

#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

namespace driftlock {

/// Rounds `value` up to a multiple of `step`.
template <class T>
DRIFTLOCK_HOST_DEVICE constexpr T round_up(T value, std::type_identity_t<T> step) {
  return (value + step - 1) / step * step;
}

/// Host memory aligned to 64 bytes. Large blocks ask for huge pages, which are far cheaper to touch
/// for the first time.
void* allocate_host_bytes(std::size_t bytes);
void free_host_bytes(void* block, std::size_t bytes) noexcept;

/// Leaves plain values unwritten on `resize(n)`, so that an output column is touched only once.
template <class T>
struct HostAllocator {
  using value_type = T;

  HostAllocator() = default;
  template <class U>
  HostAllocator(const HostAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_host_bytes(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) { free_host_bytes(block, count * sizeof(T)); }
  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }
  friend bool operator==(const HostAllocator& /*a*/, const HostAllocator& /*b*/) { return true; }
};

/// An owned column in host memory. Give `resize` a value when the elements must start out set.
template <class T>
using HostArray = std::vector<T, HostAllocator<T>>;

/// A borrowed range, usable in kernels. Indices are 32 bits wide throughout the products.
template <class T>
class Span {
 public:
  Span() = default;
  DRIFTLOCK_HOST_DEVICE constexpr Span(T* data, std::size_t size) : data_(data), size_(size) {}
  template <class U, class = std::enable_if_t<std::is_same_v<const U, T>>>
  DRIFTLOCK_HOST_DEVICE constexpr Span(Span<U> other) : data_(other.data()), size_(other.size()) {}
  /// Borrows any array with `data()` and `size()`.
  template <class Array, class = std::enable_if_t<
                             std::is_convertible_v<decltype(std::declval<Array&>().data()), T*>>>
  constexpr Span(Array& array) : data_(array.data()), size_(array.size()) {}

  DRIFTLOCK_HOST_DEVICE constexpr T& operator[](std::size_t index) const { return data_[index]; }
  DRIFTLOCK_HOST_DEVICE constexpr T* data() const { return data_; }
  DRIFTLOCK_HOST_DEVICE constexpr std::size_t size() const { return size_; }
  DRIFTLOCK_HOST_DEVICE constexpr bool empty() const { return size_ == 0; }
  DRIFTLOCK_HOST_DEVICE constexpr T* begin() const { return data_; }
  DRIFTLOCK_HOST_DEVICE constexpr T* end() const { return data_ + size_; }
  /// The elements from `first` up to, but without, `last`.
  DRIFTLOCK_HOST_DEVICE constexpr Span slice(std::size_t first, std::size_t last) const {
    return {data_ + first, last - first};
  }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

template <class T>
using ConstSpan = Span<const T>;

/// Stands for "no record" wherever an index is expected.
inline constexpr std::uint32_t kNoIndex = 0xFFFFFFFF;

}  // namespace driftlock
