// The GPUs, their limits, and errors.

#include "src/checker/cudart/exports.hpp"
#include "src/checker/cudart/state.hpp"

using namespace driftlock::cudart;

namespace {

const char* meaning_of(cudaError_t error) {
  switch (error) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorInvalidDevice: return "invalid device ordinal";
    case cudaErrorInvalidResourceHandle: return "invalid resource handle";
    case cudaErrorNotReady: return "device not ready";
    case cudaErrorLaunchOutOfResources: return "too many resources requested for launch";
    default: return cudaGetErrorName(error);
  }
}

std::size_t& limit_of(State& state, cudaLimit limit) {
  if (limit == cudaLimitStackSize) return state.device().most_stack_bytes;
  if (limit == cudaLimitMallocHeapSize) return state.device().most_heap_bytes();
  // The others change nothing here.
  static auto& bytes = *new std::map<cudaLimit, std::size_t>{{cudaLimitPrintfFifoSize, 1 << 20}};
  return bytes[limit];
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage): CUDA's own names.

cudaError_t cudaGetLastError() { return State::last_error(true); }
cudaError_t cudaPeekAtLastError() { return State::last_error(false); }

const char* cudaGetErrorName(cudaError_t error) {
#define DRIFTLOCK_CUDA_ERROR(name) {name, #name},
  static const auto& names = *new std::map<cudaError_t, const char*>{
#include "cuda_errors.inc"
  };
  const auto found = names.find(error);
  return found != names.end() ? found->second : "unrecognized error code";
}

const char* cudaGetErrorString(cudaError_t error) {
  const char* cause = nullptr;
  if (!driftlock::emulator::in_callback())
    State::query([&](State& state) { cause = state.cause_of(error); });
  return cause != nullptr ? cause : meaning_of(error);
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = std::max(CUDART_VERSION, 13000);
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return State::query([&](State& state) { *count = static_cast<int>(state.gpu_count()); });
}

cudaError_t cudaGetDevice(int* gpu) {
  return State::query([&](State& state) { *gpu = static_cast<int>(state.device().gpu()); });
}

cudaError_t cudaSetDevice(int gpu) {
  return State::query([&](State& state) { state.device().choose_gpu(gpu); });
}

cudaError_t cudaInitDevice(int gpu, unsigned /*device_flags*/, unsigned /*flags*/) {
  return State::query([&](State& state) { state.require_gpu(gpu); });
}

/// All are alike.
cudaError_t cudaChooseDevice(int* gpu, const cudaDeviceProp* /*wishes*/) {
  *gpu = 0;
  return cudaSuccess;
}

// These tell a GPU's driver how to wait, and how to use its caches.
cudaError_t cudaSetDeviceFlags(unsigned /*flags*/) { return cudaSuccess; }
cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  *flags = cudaDeviceMapHost;
  return cudaSuccess;
}
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache /*preference*/) { return cudaSuccess; }
cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* preference) {
  *preference = cudaFuncCachePreferNone;
  return cudaSuccess;
}
cudaError_t cudaCtxResetPersistingL2Cache() { return cudaSuccess; }
DRIFTLOCK_CALL(cudaDeviceSetSharedMemConfig) { return cudaSuccess; }

cudaError_t cudaDeviceCanAccessPeer(int* can, int gpu, int peer) {
  return State::query([&](State& state) {
    for (const int each : {gpu, peer}) state.require_gpu(each);
    *can = gpu != peer ? 1 : 0;
  });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned /*flags*/) {
  return State::call([&](State& state) {
    if (!state.device().set_peer_access(state.device().gpu(), peer, true))
      State::fail(cudaErrorPeerAccessAlreadyEnabled);
  });
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return State::call([&](State& state) {
    if (!state.device().set_peer_access(state.device().gpu(), peer, false))
      State::fail(cudaErrorPeerAccessNotEnabled);
  });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t bytes) {
  return State::call([&](State& state) {
    if (limit == cudaLimitStackSize && bytes > std::size_t{512} << 10)
      state.device().decline(Status::kInvalidValue, "a thread's stack may have at most 512 KB");
    limit_of(state, limit) = bytes;
  });
}

cudaError_t cudaDeviceGetLimit(size_t* bytes, cudaLimit limit) {
  return State::call([&](State& state) { *bytes = limit_of(state, limit); });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return State::call([&](State& /*state*/) { *free = *total = kMemoryBytes; });
}

cudaError_t cudaDeviceSynchronize() {
  return State::call([](State& state) {
    state.graphs.forbid_waiting(state.device());
    state.device().synchronize();
  });
}

// Not every installation of the toolkit has the header that declares these.
extern "C" cudaError_t cudaProfilerStart() { return cudaSuccess; }
extern "C" cudaError_t cudaProfilerStop() { return cudaSuccess; }

cudaError_t cudaDeviceReset() {
  return State::call([](State& state) { state.device().reset(); });
}

// CUDA 13 has dropped these names.
DRIFTLOCK_SAME_AS(cudaThreadSynchronize, cudaDeviceSynchronize, 0)
DRIFTLOCK_SAME_AS(cudaThreadExit, cudaDeviceReset, 0)
DRIFTLOCK_SAME_AS(cudaThreadSetLimit, cudaDeviceSetLimit, 2)
DRIFTLOCK_SAME_AS(cudaThreadGetLimit, cudaDeviceGetLimit, 2)

// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)
