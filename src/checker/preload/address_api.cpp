// The driver's allocations, copies and fills, and the pools of pool.h.

#include "src/checker/preload/driver.hpp"

#define __DRIFTLOCK__  // NOLINT(bugprone-reserved-identifier)
#include <driftlock/pool.h>

using namespace driftlock::cudart;

namespace {

template <cudaMemcpyKind kKind>
cudaError_t copy_now(void* to, const void* from, std::size_t bytes) {
  return cudaMemcpy(to, from, bytes, kKind);
}
template <cudaMemcpyKind kKind>
cudaError_t copy_later(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
  return cudaMemcpyAsync(to, from, bytes, kKind, stream);
}
template <class Element>
cudaError_t fill_later(void* to, Element value, std::size_t count, cudaStream_t stream) {
  return State::call([&](State& state) {
    state.submit(stream, cudaGraphNodeTypeMemset,
                 work_of_fill(to, value, sizeof value, {0, 0, count, 1}));
  });
}
template <class Element>
cudaError_t fill_now(void* to, Element value, std::size_t count) {
  return fill_later(to, value, count, nullptr);
}

/// The handles of physical memory that are mapped, by address.
std::map<const void*, std::uint64_t>& mappings() {
  static auto& all = *new std::map<const void*, std::uint64_t>;
  return all;
}

}  // namespace

void driftlock_on_mark(const void* begin, size_t bytes, const char* name) {
  State::call([&](State& state) { state.device().mark_sub_buffer(begin, bytes, name); });
}

void driftlock_on_release(const void* begin) {
  State::call([&](State& state) { state.device().release_sub_buffer(begin); });
}

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage): CUDA's own names.

DRIFTLOCK_CALL(cuMemGetAddressRange_v2, void** begin, std::size_t* bytes, const void* address) {
  return State::call([&](State& state) {
    const std::span<std::byte> block = state.device().block_around(address);
    if (block.empty()) State::fail(kNotFound);
    if (begin != nullptr) *begin = block.data();
    if (bytes != nullptr) *bytes = block.size();
  });
}

// A reserved range of addresses is an allocation that all GPUs reach, and what is mapped into it
// are its sub-buffers. Physical memory has no contents of its own.

DRIFTLOCK_CALL(cuMemGetAllocationGranularity, std::size_t* bytes) {
  *bytes = std::size_t{2} << 20;
  return cudaSuccess;
}
DRIFTLOCK_CALL(cuMemAddressReserve, void** begin, std::size_t bytes) {
  return State::call([&](State& state) { *begin = state.device().reserve(bytes); });
}
DRIFTLOCK_CALL(cuMemCreate, std::uint64_t* handle) {
  static std::uint64_t made = 0;
  return State::call([&](State& /*state*/) { *handle = ++made; });
}
DRIFTLOCK_CALL(cuMemMap, const void* begin, std::size_t bytes, std::size_t /*offset*/,
               std::uint64_t handle) {
  return State::call([&](State& state) {
    for (const auto& [address, other] : mappings()) {
      if (other == handle) State::lack("physical memory that is mapped twice");
    }
    mappings()[begin] = handle;
    state.device().mark_sub_buffer(begin, bytes, "mapped memory");
  });
}
DRIFTLOCK_CALL(cuMemUnmap, const char* begin, std::size_t bytes) {
  return State::call([&](State& state) {
    // The handles stay on the list, since their contents could not follow them to another address.
    for (auto each = mappings().lower_bound(begin); each != mappings().lower_bound(begin + bytes);
         ++each)
      state.device().release_sub_buffer(each->first);
  });
}
DRIFTLOCK_CALL(cuMemSetAccess) { return take_hint(); }
DRIFTLOCK_CALL(cuMemRelease) { return take_hint(); }

DRIFTLOCK_SAME_AS(cuMemAddressFree, cudaFree, 1)
DRIFTLOCK_SAME_AS(cuMemAlloc_v2, cudaMalloc, 2)
DRIFTLOCK_SAME_AS(cuMemAllocPitch_v2, cudaMallocPitch, 4)
DRIFTLOCK_SAME_AS(cuMemAllocManaged, cudaMallocManaged, 3)
DRIFTLOCK_SAME_AS(cuMemAllocHost_v2, cudaMallocHost, 2)
DRIFTLOCK_SAME_AS(cuMemHostAlloc, cudaHostAlloc, 3)
DRIFTLOCK_SAME_AS(cuMemHostRegister_v2, cudaHostRegister, 3)
DRIFTLOCK_SAME_AS(cuMemHostUnregister, cudaHostUnregister, 1)
DRIFTLOCK_SAME_AS(cuMemHostGetDevicePointer_v2, cudaHostGetDevicePointer, 3)
DRIFTLOCK_SAME_AS(cuMemFree_v2, cudaFree, 1)
DRIFTLOCK_SAME_AS(cuMemFreeHost, cudaFreeHost, 1)
DRIFTLOCK_SAME_AS(cuMemGetInfo_v2, cudaMemGetInfo, 2)
DRIFTLOCK_BOTH_STREAMS(cuMemcpy, _ptds, copy_now<cudaMemcpyDefault>, 3)
DRIFTLOCK_BOTH_STREAMS(cuMemcpyHtoD_v2, _ptds, copy_now<cudaMemcpyHostToDevice>, 3)
DRIFTLOCK_BOTH_STREAMS(cuMemcpyDtoH_v2, _ptds, copy_now<cudaMemcpyDeviceToHost>, 3)
DRIFTLOCK_BOTH_STREAMS(cuMemcpyDtoD_v2, _ptds, copy_now<cudaMemcpyDeviceToDevice>, 3)
DRIFTLOCK_BOTH_STREAMS(cuMemsetD8_v2, _ptds, fill_now<uint8_t>, 3)
DRIFTLOCK_BOTH_STREAMS(cuMemsetD16_v2, _ptds, fill_now<uint16_t>, 3)
DRIFTLOCK_BOTH_STREAMS(cuMemsetD32_v2, _ptds, fill_now<uint32_t>, 3)
DRIFTLOCK_BOTH_STREAMS(cuMemAllocAsync, _ptsz, cudaMallocAsync, 3)
DRIFTLOCK_BOTH_STREAMS(cuMemFreeAsync, _ptsz, cudaFreeAsync, 2)
DRIFTLOCK_BOTH_STREAMS(cuMemcpyAsync, _ptsz, copy_later<cudaMemcpyDefault>, 4)
DRIFTLOCK_BOTH_STREAMS(cuMemcpyHtoDAsync_v2, _ptsz, copy_later<cudaMemcpyHostToDevice>, 4)
DRIFTLOCK_BOTH_STREAMS(cuMemcpyDtoHAsync_v2, _ptsz, copy_later<cudaMemcpyDeviceToHost>, 4)
DRIFTLOCK_BOTH_STREAMS(cuMemcpyDtoDAsync_v2, _ptsz, copy_later<cudaMemcpyDeviceToDevice>, 4)
DRIFTLOCK_BOTH_STREAMS(cuMemsetD8Async, _ptsz, fill_later<uint8_t>, 4)
DRIFTLOCK_BOTH_STREAMS(cuMemsetD16Async, _ptsz, fill_later<uint16_t>, 4)
DRIFTLOCK_BOTH_STREAMS(cuMemsetD32Async, _ptsz, fill_later<uint32_t>, 4)

// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)
