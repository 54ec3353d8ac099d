// Allocations, copies and fills.

#include "src/checker/cudart/state.hpp"

using driftlock::cudart::State;
using driftlock::emulator::Direction;
using driftlock::emulator::Rows;
using driftlock::emulator::Space;

namespace {

cudaError_t allocate(void** block, std::size_t bytes, Space space) {
  return State::call([&](State& state) {
    *block = bytes > 0 ? state.device().allocate(bytes, "an allocation", space) : nullptr;
  });
}

/// Without a stream, the host waits as it does for a copy that is not asynchronous.
void copy(State& state, void* to, const void* from, Rows rows, cudaMemcpyKind kind,
          std::optional<cudaStream_t> stream) {
  if (kind > cudaMemcpyDefault) State::fail(cudaErrorInvalidMemcpyDirection);
  if (rows.height > 1 && rows.width > std::min(rows.to_pitch, rows.from_pitch))
    State::fail(cudaErrorInvalidPitchValue);
  state.device().copy(to, from, rows, static_cast<Direction>(kind), stream.value_or(nullptr));
  if (!stream) state.device().wait_if_host_is_involved(to, from);
}

cudaError_t copy(void* to, const void* from, Rows rows, cudaMemcpyKind kind,
                 std::optional<cudaStream_t> stream) {
  return State::call([&](State& state) { copy(state, to, from, rows, kind, stream); });
}

cudaError_t copy_to_symbol(const void* symbol, const void* from, std::size_t bytes,
                           std::size_t offset, cudaMemcpyKind kind,
                           std::optional<cudaStream_t> stream) {
  return State::call([&](State& state) {
    copy(state, state.variable(symbol).data() + offset, from, {0, 0, bytes, 1}, kind, stream);
  });
}

cudaError_t copy_from_symbol(void* to, const void* symbol, std::size_t bytes, std::size_t offset,
                             cudaMemcpyKind kind, std::optional<cudaStream_t> stream) {
  return State::call([&](State& state) {
    copy(state, to, state.variable(symbol).data() + offset, {0, 0, bytes, 1}, kind, stream);
  });
}

cudaError_t fill(void* to, int byte, Rows rows, std::optional<cudaStream_t> stream) {
  return State::call([&](State& state) {
    state.device().fill(to, byte, rows, stream.value_or(nullptr));
    if (!stream && rows.width > 0) state.device().wait_if_host_is_involved(to, to);
  });
}

/// Every allocation is fresh, so all pools are alike, and none holds anything.
cudaMemPool_t the_pool() {
  static char pool;
  return reinterpret_cast<cudaMemPool_t>(&pool);
}

/// For a call that changes only how fast a GPU is.
cudaError_t take_hint() {
  return State::call([](State& /*state*/) {});
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): CUDA's own names.

cudaError_t cudaMalloc(void** block, size_t bytes) {
  return allocate(block, bytes, Space::kGlobal);
}
cudaError_t cudaMallocHost(void** block, size_t bytes) {
  return allocate(block, bytes, Space::kPinned);
}
cudaError_t cudaHostAlloc(void** block, size_t bytes, unsigned /*flags*/) {
  return cudaMallocHost(block, bytes);
}
cudaError_t cudaMallocManaged(void** block, size_t bytes, unsigned /*flags*/) {
  return allocate(block, bytes, Space::kManaged);
}
cudaError_t cudaMallocPitch(void** block, size_t* pitch, size_t width, size_t height) {
  constexpr std::size_t kRowAlignment = 512;
  *pitch = (width + kRowAlignment - 1) / kRowAlignment * kRowAlignment;
  return cudaMalloc(block, *pitch * height);
}
cudaError_t cudaMallocAsync(void** block, size_t bytes, cudaStream_t stream) {
  const cudaError_t error = State::call([&](State& state) { state.device().next_in(stream); });
  return error != cudaSuccess ? error : cudaMalloc(block, bytes);
}
cudaError_t cudaMallocFromPoolAsync(void** block, size_t bytes, cudaMemPool_t /*pool*/,
                                    cudaStream_t stream) {
  return cudaMallocAsync(block, bytes, stream);
}

cudaError_t cudaFree(void* block) {
  return State::release([&](State& state) { state.device().release(block, false); });
}
cudaError_t cudaFreeHost(void* block) {
  return State::release([&](State& state) { state.device().release(block, true); });
}
cudaError_t cudaFreeAsync(void* block, cudaStream_t stream) {
  return State::release([&](State& state) { state.device().release_in(block, stream); });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* /*properties*/) {
  return State::call([&](State& /*state*/) { *pool = the_pool(); });
}
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int /*device*/) {
  return cudaMemPoolCreate(pool, nullptr);
}
cudaError_t cudaMemPoolDestroy(cudaMemPool_t /*pool*/) { return take_hint(); }
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t /*pool*/, size_t /*bytes*/) { return take_hint(); }
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*attribute*/,
                                    void* /*value*/) {
  return take_hint();
}

#if CUDART_VERSION >= 13000
cudaError_t cudaMemAdvise(const void* /*begin*/, size_t /*bytes*/, cudaMemoryAdvise /*advice*/,
                          cudaMemLocation /*location*/) {
  return take_hint();
}
cudaError_t cudaMemPrefetchAsync(const void* /*begin*/, size_t /*bytes*/,
                                 cudaMemLocation /*location*/, unsigned /*flags*/,
                                 cudaStream_t /*stream*/) {
  return take_hint();
}
#else
cudaError_t cudaMemAdvise(const void* /*begin*/, size_t /*bytes*/, cudaMemoryAdvise /*advice*/,
                          int /*device*/) {
  return take_hint();
}
cudaError_t cudaMemPrefetchAsync(const void* /*begin*/, size_t /*bytes*/, int /*device*/,
                                 cudaStream_t /*stream*/) {
  return take_hint();
}
#endif

cudaError_t cudaHostRegister(void* begin, size_t bytes, unsigned /*flags*/) {
  return State::call([&](State& state) {
    if (begin == nullptr || bytes == 0 || state.device().space_of(begin) != Space::kPageable)
      State::fail(cudaErrorInvalidValue);
    if (!state.device().register_memory(begin, bytes))
      State::fail(cudaErrorHostMemoryAlreadyRegistered);
  });
}

cudaError_t cudaHostUnregister(void* begin) {
  return State::call([&](State& state) {
    if (!state.device().unregister_memory(begin)) State::fail(cudaErrorHostMemoryNotRegistered);
  });
}

cudaError_t cudaHostGetDevicePointer(void** device, void* host, unsigned /*flags*/) {
  return State::call([&](State& state) {
    if (state.device().space_of(host) != Space::kPinned && !state.device().is_registered(host))
      State::fail(cudaErrorInvalidValue);
    *device = host;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  return State::call([&](State& state) {
    const Space space =
        state.device().is_registered(address) ? Space::kPinned : state.device().space_of(address);
    *attributes = {};
    attributes->type = space == Space::kPageable  ? cudaMemoryTypeUnregistered
                       : space == Space::kPinned  ? cudaMemoryTypeHost
                       : space == Space::kManaged ? cudaMemoryTypeManaged
                                                  : cudaMemoryTypeDevice;
    attributes->device = space == Space::kPageable ? cudaInvalidDeviceId : 0;
    if (space != Space::kPageable) attributes->devicePointer = const_cast<void*>(address);
    if (is_host_visible(space)) attributes->hostPointer = const_cast<void*>(address);
  });
}

cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
  return State::call([&](State& state) { *address = state.variable(symbol).data(); });
}
cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
  return State::call([&](State& state) { *bytes = state.variable(symbol).size(); });
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return copy(to, from, {0, 0, bytes, 1}, kind, std::nullopt);
}
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return copy(to, from, {0, 0, bytes, 1}, kind, stream);
}
cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  return copy(to, from, {to_pitch, from_pitch, width, height}, kind, std::nullopt);
}
cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  return copy(to, from, {to_pitch, from_pitch, width, height}, kind, stream);
}
cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
  return copy_to_symbol(symbol, from, bytes, offset, kind, std::nullopt);
}
cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes,
                                    size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_to_symbol(symbol, from, bytes, offset, kind, stream);
}
cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset,
                                 cudaMemcpyKind kind) {
  return copy_from_symbol(to, symbol, bytes, offset, kind, std::nullopt);
}
cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_from_symbol(to, symbol, bytes, offset, kind, stream);
}

cudaError_t cudaMemset(void* to, int byte, size_t bytes) {
  return fill(to, byte, {0, 0, bytes, 1}, std::nullopt);
}
cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t stream) {
  return fill(to, byte, {0, 0, bytes, 1}, stream);
}
cudaError_t cudaMemset2D(void* to, size_t pitch, int byte, size_t width, size_t height) {
  return fill(to, byte, {pitch, 0, width, height}, std::nullopt);
}
cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int byte, size_t width, size_t height,
                              cudaStream_t stream) {
  return fill(to, byte, {pitch, 0, width, height}, stream);
}

// NOLINTEND(readability-identifier-naming)
