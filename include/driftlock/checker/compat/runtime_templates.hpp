#pragma once

// The runtime calls that take any pointer type, and those that are only hints or other calls'
// aliases. Each name here has a HIP twin.

#include <driftlock/checker/compat/runtime_api.hpp>

#include <type_traits>

// NOLINTBEGIN(readability-identifier-naming,misc-unused-parameters): CUDA's own names.

#define DRIFTLOCK_ALLOCATOR(name, kind)                                                        \
  template <class T>                                                                           \
  cudaError_t name##Named(const char* arguments, T** block, std::size_t bytes, unsigned = 0) { \
    return allocate((void**)block, bytes, driftlock::compat::Allocation::kind, arguments);     \
  }                                                                                            \
  template <class T>                                                                           \
  cudaError_t name(T** block, std::size_t bytes, unsigned = 0) {                               \
    return name##Named("", block, bytes);                                                      \
  }
DRIFTLOCK_ALLOCATOR(cudaMalloc, kDevice)
DRIFTLOCK_ALLOCATOR(cudaMallocManaged, kManaged)
DRIFTLOCK_ALLOCATOR(cudaMallocHost, kPinned)
DRIFTLOCK_ALLOCATOR(cudaHostAlloc, kPinned)
#undef DRIFTLOCK_ALLOCATOR

template <class T>
cudaError_t cudaMallocAsyncNamed(const char* arguments, T** block, std::size_t bytes,
                                 cudaStream_t stream) {
  return driftlock::compat::allocate_in((void**)block, bytes, stream, arguments);
}
template <class T>
cudaError_t cudaMallocAsync(T** block, std::size_t bytes, cudaStream_t stream) {
  return cudaMallocAsyncNamed("", block, bytes, stream);
}

// So that reports can call a buffer what the program calls it.
#define cudaMalloc(...) cudaMallocNamed(#__VA_ARGS__, __VA_ARGS__)
#define cudaMallocAsync(...) cudaMallocAsyncNamed(#__VA_ARGS__, __VA_ARGS__)
#define cudaMallocManaged(...) cudaMallocManagedNamed(#__VA_ARGS__, __VA_ARGS__)
#define cudaMallocHost(...) cudaMallocHostNamed(#__VA_ARGS__, __VA_ARGS__)
#define cudaHostAlloc(...) cudaHostAllocNamed(#__VA_ARGS__, __VA_ARGS__)

template <class T>
cudaError_t cudaMallocPitch(T** block, std::size_t* pitch, std::size_t width, std::size_t height) {
  *pitch = (width + 511) / 512 * 512;
  return cudaMallocNamed("", block, *pitch * height);
}
template <class T>
cudaError_t cudaHostGetDevicePointer(T** device, void* host, unsigned) {
  return driftlock::compat::map_host_pointer((void**)device, host);
}

namespace driftlock::compat {

/// A symbol is given as the variable itself or, as in C, by its address.
template <class T>
char* symbol_address(const T& symbol) {
  if constexpr (std::is_pointer_v<T>) {
    if (!is_device_variable((const void*)&symbol)) return (char*)symbol;
  }
  return (char*)&symbol;
}

/// Calls `use(address)` if the symbol is one.
template <class T, class Use>
cudaError_t with_symbol(const T& symbol, Use use) {
  char* const address = symbol_address(symbol);
  const cudaError_t error = require_symbol(address);
  return error != cudaSuccess ? error : use(address);
}

}  // namespace driftlock::compat

template <class T>
cudaError_t cudaMemcpyToSymbol(const T& symbol, const void* from, std::size_t bytes,
                               std::size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  return driftlock::compat::with_symbol(
      symbol, [&](char* address) { return cudaMemcpy(address + offset, from, bytes, kind); });
}
template <class T>
cudaError_t cudaMemcpyToSymbolAsync(const T& symbol, const void* from, std::size_t bytes,
                                    std::size_t offset = 0,
                                    cudaMemcpyKind kind = cudaMemcpyHostToDevice,
                                    cudaStream_t stream = nullptr) {
  return driftlock::compat::with_symbol(symbol, [&](char* address) {
    return cudaMemcpyAsync(address + offset, from, bytes, kind, stream);
  });
}
template <class T>
cudaError_t cudaMemcpyFromSymbol(void* to, const T& symbol, std::size_t bytes,
                                 std::size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  return driftlock::compat::with_symbol(
      symbol, [&](char* address) { return cudaMemcpy(to, address + offset, bytes, kind); });
}
template <class T>
cudaError_t cudaMemcpyFromSymbolAsync(void* to, const T& symbol, std::size_t bytes,
                                      std::size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost,
                                      cudaStream_t stream = nullptr) {
  return driftlock::compat::with_symbol(symbol, [&](char* address) {
    return cudaMemcpyAsync(to, address + offset, bytes, kind, stream);
  });
}
template <class T>
cudaError_t cudaGetSymbolAddress(void** address, const T& symbol) {
  return driftlock::compat::with_symbol(symbol,
                                        [&](char* found) { return *address = found, cudaSuccess; });
}
template <class T>
cudaError_t cudaGetSymbolSize(std::size_t* bytes, const T& symbol) {
  *bytes = sizeof symbol;
  return cudaSuccess;
}

template <class T>
cudaError_t cudaFuncSetAttribute(T* kernel, cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  return driftlock::compat::allow_shared_bytes((const void*)kernel, value);
}
template <class T>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, T, int, std::size_t) {
  *blocks = 2;
  return cudaSuccess;
}
template <class T>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int* blocks, int* threads, T, std::size_t = 0,
                                               int most_threads = 0) {
  *blocks = 2 * cudaDeviceProp().multiProcessorCount;
  *threads = most_threads > 0 && most_threads < 256 ? most_threads : 256;
  return cudaSuccess;
}

inline cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}
inline cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int) {
  return cudaStreamCreateWithFlags(stream, flags);
}
inline cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least != nullptr) *least = 0;
  if (greatest != nullptr) *greatest = 0;
  return cudaSuccess;
}
inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return cudaEventCreate(event, flags);
}
inline cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }
inline cudaError_t cudaThreadExit() { return cudaDeviceReset(); }
inline cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}
inline cudaError_t cudaDriverGetVersion(int* version) { return cudaRuntimeGetVersion(version); }

// These change only speed on a GPU.
template <class T>
cudaError_t cudaFuncSetCacheConfig(T*, cudaFuncCache) {
  return cudaSuccess;
}
inline cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return cudaSuccess; }
inline cudaError_t cudaSetDeviceFlags(unsigned) { return cudaSuccess; }
inline cudaError_t cudaMemAdvise(const void*, std::size_t, cudaMemoryAdvise, int) {
  return cudaSuccess;
}
inline cudaError_t cudaMemPrefetchAsync(const void*, std::size_t, int, cudaStream_t = nullptr) {
  return cudaSuccess;
}
inline cudaError_t cudaProfilerStart() { return cudaSuccess; }
inline cudaError_t cudaProfilerStop() { return cudaSuccess; }

// NOLINTEND(readability-identifier-naming,misc-unused-parameters)
