// Allocations, pools, and questions about addresses.

#include "src/checker/cudart/exports.hpp"
#include "src/checker/cudart/state.hpp"

using namespace driftlock::cudart;
using driftlock::emulator::Space;

namespace {

cudaError_t allocate(void** block, std::size_t bytes, Space space) {
  return State::call([&](State& state) {
    state.graphs.forbid_unsafe_call(state.device());
    if (bytes > kMemoryBytes) State::fail(cudaErrorMemoryAllocation);
    *block = state.device().allocate(bytes, "an allocation", space);
  });
}

cudaError_t free_now(void* block, bool is_pinned) {
  return State::release([&](State& state) {
    if (block != nullptr) state.graphs.forbid_unsafe_call(state.device());
    state.device().release(block, is_pinned);
  });
}

/// Every allocation is fresh, so a GPU's pools are all alike, and none holds anything.
std::array<char, 32> pools;

cudaError_t pool_of(cudaMemPool_t* pool, int gpu) {
  return State::call([&](State& state) {
    state.require_gpu(gpu);
    *pool = reinterpret_cast<cudaMemPool_t>(&pools.at(gpu));
  });
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage): CUDA's own names.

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
cudaError_t cudaMalloc3D(cudaPitchedPtr* block, cudaExtent size) {
  *block = {nullptr, 0, size.width, size.height};
  return cudaMallocPitch(&block->ptr, &block->pitch, size.width, size.height * size.depth);
}

/// What is allocated or freed in a captured stream lasts for all launches of the graph.
cudaError_t cudaMallocAsync(void** block, size_t bytes, cudaStream_t stream) {
  return State::call([&](State& state) {
    if (bytes > kMemoryBytes) State::fail(cudaErrorMemoryAllocation);
    *block = state.graphs.capture(state.device(), stream, cudaGraphNodeTypeMemAlloc, {})
                 ? state.device().allocate(bytes, "an allocation", Space::kGlobal)
                 : state.device().allocate_in(bytes, "an allocation", stream);
  });
}
cudaError_t cudaMallocFromPoolAsync(void** block, size_t bytes, cudaMemPool_t /*pool*/,
                                    cudaStream_t stream) {
  return cudaMallocAsync(block, bytes, stream);
}

cudaError_t cudaFree(void* block) { return free_now(block, false); }
cudaError_t cudaFreeHost(void* block) { return free_now(block, true); }
cudaError_t cudaFreeAsync(void* block, cudaStream_t stream) {
  return State::release([&](State& state) {
    if (!state.graphs.capture(state.device(), stream, cudaGraphNodeTypeMemFree, {}))
      state.device().release_in(block, stream);
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return pool_of(pool, properties->location.id);
}
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int gpu) { return pool_of(pool, gpu); }
cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int gpu) { return pool_of(pool, gpu); }

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* grants,
                                 size_t count) {
  return State::call([&](State& state) {
    const auto owner = static_cast<int>(reinterpret_cast<char*>(pool) - pools.data());
    for (const cudaMemAccessDesc& grant : std::span(grants, count)) {
      state.require_gpu(grant.location.id);
      if (grant.location.id != owner)
        state.device().set_peer_access(grant.location.id, owner,
                                       grant.flags != cudaMemAccessFlagsProtNone);
    }
  });
}

// These change only how fast a GPU is, whatever their parameters are in each version.
DRIFTLOCK_CALL(cudaDeviceSetMemPool) { return take_hint(); }
DRIFTLOCK_CALL(cudaMemPoolDestroy) { return take_hint(); }
DRIFTLOCK_CALL(cudaMemPoolTrimTo) { return take_hint(); }
DRIFTLOCK_CALL(cudaMemPoolSetAttribute) { return take_hint(); }
DRIFTLOCK_CALL(cudaMemAdvise) { return take_hint(); }
DRIFTLOCK_CALL(cudaMemAdvise_v2) { return take_hint(); }
DRIFTLOCK_CALL(cudaMemPrefetchAsync) { return take_hint(); }
DRIFTLOCK_CALL(cudaMemPrefetchAsync_v2) { return take_hint(); }
DRIFTLOCK_CALL(cudaMemPrefetchAsync_ptsz) { return take_hint(); }
DRIFTLOCK_CALL(cudaMemPrefetchAsync_v2_ptsz) { return take_hint(); }
DRIFTLOCK_CALL(cudaStreamAttachMemAsync) { return take_hint(); }
DRIFTLOCK_CALL(cudaStreamAttachMemAsync_ptsz) { return take_hint(); }

cudaError_t cudaHostRegister(void* begin, size_t bytes, unsigned /*flags*/) {
  return State::call([&](State& state) { state.device().register_memory(begin, bytes); });
}

cudaError_t cudaHostUnregister(void* begin) {
  return State::call([&](State& state) { state.device().unregister_memory(begin); });
}

cudaError_t cudaHostGetDevicePointer(void** device, void* host, unsigned /*flags*/) {
  return State::call([&](State& state) {
    if (state.device().space_of(host) != Space::kPinned)
      state.device().decline(Status::kInvalidValue, "the memory is neither pinned nor registered");
    *device = host;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  return State::call([&](State& state) {
    const Space space = state.device().block_around(address).empty()
                            ? Space::kPageable
                            : state.device().space_of(address);
    attributes->type = space == Space::kPageable  ? cudaMemoryTypeUnregistered
                       : space == Space::kPinned  ? cudaMemoryTypeHost
                       : space == Space::kManaged ? cudaMemoryTypeManaged
                                                  : cudaMemoryTypeDevice;
    attributes->device = space == Space::kPageable
                             ? cudaInvalidDeviceId
                             : static_cast<int>(state.device().gpu_holding(address));
    attributes->devicePointer = space != Space::kPageable ? const_cast<void*>(address) : nullptr;
    attributes->hostPointer = is_host_visible(space) ? const_cast<void*>(address) : nullptr;
  });
}

cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
  return State::call([&](State& state) { *address = state.variable(symbol).data(); });
}
cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
  return State::call([&](State& state) { *bytes = state.variable(symbol).size(); });
}

DRIFTLOCK_PER_THREAD(cudaMallocAsync_ptsz, cudaMallocAsync, 3)
DRIFTLOCK_PER_THREAD(cudaMallocFromPoolAsync_ptsz, cudaMallocFromPoolAsync, 4)
DRIFTLOCK_PER_THREAD(cudaFreeAsync_ptsz, cudaFreeAsync, 2)

// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)
