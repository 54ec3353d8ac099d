#include <driftlock/gpu/primitives/primitives.hpp>
#include <driftlock/gpu/runtime/vendor.hpp>

#if defined(__HIPCC__)
#include <rocprim/rocprim.hpp>
#else
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#endif

namespace driftlock::gpu {
namespace {

struct SaturatingSum {
  __host__ __device__ std::uint32_t operator()(std::uint32_t a, std::uint32_t b) const {
    return a + b < a ? kNoIndex : a + b;
  }
};

/// Both libraries want one call to size their scratch memory and a second one to do the work.
template <class Algorithm>
void run_with_scratch(Stream& stream, const char* name, Algorithm algorithm) {
  const Driver::Selection selection(stream);
  const auto native = static_cast<NativeStream>(stream.native_stream());
  std::size_t bytes = 0;
  check(algorithm(nullptr, bytes, native), name);
  DeviceArray<std::byte> scratch(stream, bytes + 1, name);  // Never empty: null means "size it".
  check(algorithm(scratch.data(), bytes, native), name);
}

}  // namespace

void exclusive_sum(Stream& stream, Span<std::uint32_t> values) {
  if (values.empty()) return;
  run_with_scratch(stream, "scan", [&](void* scratch, std::size_t& bytes, NativeStream native) {
#if defined(__HIPCC__)
    return rocprim::exclusive_scan(scratch, bytes, values.data(), values.data(), 0U, values.size(),
                                   SaturatingSum{}, native);
#else
    return cub::DeviceScan::ExclusiveScan(scratch, bytes, values.data(), values.data(),
                                          SaturatingSum{}, 0U,
                                          static_cast<std::uint32_t>(values.size()), native);
#endif
  });
}

void sort_pairs(Stream& stream, DeviceArray<std::uint64_t>& keys,
                DeviceArray<std::uint32_t>& values, int key_bits) {
  if (keys.empty()) return;
  const auto count = static_cast<std::uint32_t>(keys.size());
  DeviceArray<std::uint64_t> sorted_keys(stream, count, "sorted keys");
  DeviceArray<std::uint32_t> sorted_values(stream, count, "sorted values");
  run_with_scratch(stream, "sort", [&](void* scratch, std::size_t& bytes, NativeStream native) {
#if defined(__HIPCC__)
    return rocprim::radix_sort_pairs(scratch, bytes, keys.data(), sorted_keys.data(), values.data(),
                                     sorted_values.data(), count, 0, key_bits, native);
#else
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys.data(), sorted_keys.data(),
                                           values.data(), sorted_values.data(), count, 0, key_bits,
                                           native);
#endif
  });
  keys = std::move(sorted_keys);
  values = std::move(sorted_values);
}

}  // namespace driftlock::gpu
