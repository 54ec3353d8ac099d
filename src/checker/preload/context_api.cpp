// The driver's devices, contexts, streams and events. All contexts of a GPU share its memory here.

#include "src/checker/preload/driver.hpp"

#include <cstdio>

using namespace driftlock::cudart;

namespace {

/// A context is the address of its GPU's number.
using Context = const int*;

thread_local Lasting<std::vector<Context>> contexts;

Context primary_context(int gpu) {
  static constexpr std::array kNumbers{0, 1, 2, 3, 4, 5, 6, 7};
  return &kNumbers.at(gpu);
}

cudaError_t push(Context context) {
  contexts.value.push_back(context);
  return context != nullptr ? cudaSetDevice(*context) : cudaSuccess;
}

cudaError_t pop(Context* context) {
  if (contexts.value.empty()) return cudaErrorDeviceUninitialized;
  if (context != nullptr) *context = contexts.value.back();
  contexts.value.pop_back();
  return contexts.value.empty() || contexts.value.back() == nullptr
             ? cudaSuccess
             : cudaSetDevice(*contexts.value.back());
}

cudaError_t retain(Context* context, int gpu) {
  return State::query([&](State& state) {
    state.require_gpu(gpu);
    *context = primary_context(gpu);
  });
}

cudaError_t create(Context* context, unsigned /*flags*/, int gpu) {
  const cudaError_t error = retain(context, gpu);
  return error != cudaSuccess ? error : push(*context);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage): CUDA's own names.

DRIFTLOCK_CALL(cuInit) { return cudaSuccess; }
DRIFTLOCK_CALL(cuProfilerStart) { return cudaSuccess; }
DRIFTLOCK_CALL(cuProfilerStop) { return cudaSuccess; }

DRIFTLOCK_CALL(cuGetErrorName, cudaError_t error, const char** name) {
  *name = error == cudaSuccess ? "CUDA_SUCCESS" : cudaGetErrorName(error);
  return cudaSuccess;
}
DRIFTLOCK_CALL(cuGetErrorString, cudaError_t error, const char** text) {
  *text = cudaGetErrorString(error);
  return cudaSuccess;
}

DRIFTLOCK_CALL(cuDeviceGet, int* gpu, int number) {
  *gpu = number;
  return cudaInitDevice(number, 0, 0);
}
DRIFTLOCK_CALL(cuDeviceGetName, char* name, int bytes, int gpu) {
  std::snprintf(name, bytes, "virtual device");
  return cudaInitDevice(gpu, 0, 0);
}
DRIFTLOCK_CALL(cuDeviceTotalMem_v2, std::size_t* bytes, int gpu) {
  *bytes = kMemoryBytes;
  return cudaInitDevice(gpu, 0, 0);
}
DRIFTLOCK_CALL(cuDeviceComputeCapability, int* major, int* minor, int gpu) {
  cudaDeviceGetAttribute(major, cudaDevAttrComputeCapabilityMajor, gpu);
  return cudaDeviceGetAttribute(minor, cudaDevAttrComputeCapabilityMinor, gpu);
}

DRIFTLOCK_CALL(cuCtxCreate_v4, Context* context, const void* /*details*/, unsigned flags, int gpu) {
  return create(context, flags, gpu);
}
DRIFTLOCK_CALL(cuCtxDestroy_v2, Context context) {
  const cudaError_t error = State::call([](State& state) { state.device().device.synchronize(); });
  if (!contexts.value.empty() && contexts.value.back() == context) pop(nullptr);
  return error;
}
DRIFTLOCK_CALL(cuCtxSetCurrent, Context context) {
  pop(nullptr);
  return push(context);
}
/// The runtime has always made its context current.
DRIFTLOCK_CALL(cuCtxGetCurrent, Context* context) {
  int gpu = 0;
  cudaGetDevice(&gpu);
  return retain(context, gpu);
}
DRIFTLOCK_CALL(cuCtxEnablePeerAccess, Context peer, unsigned flags) {
  return cudaDeviceEnablePeerAccess(*peer, flags);
}
DRIFTLOCK_CALL(cuDevicePrimaryCtxRelease_v2) { return cudaSuccess; }
DRIFTLOCK_CALL(cuDevicePrimaryCtxSetFlags_v2) { return cudaSuccess; }

DRIFTLOCK_SAME_AS(cuCtxCreate_v2, create, 3)
DRIFTLOCK_SAME_AS(cuCtxPushCurrent_v2, push, 1)
DRIFTLOCK_SAME_AS(cuCtxPopCurrent_v2, pop, 1)
DRIFTLOCK_SAME_AS(cuDevicePrimaryCtxRetain, retain, 2)
DRIFTLOCK_SAME_AS(cuDriverGetVersion, cudaDriverGetVersion, 1)
DRIFTLOCK_SAME_AS(cuDeviceGetCount, cudaGetDeviceCount, 1)
DRIFTLOCK_SAME_AS(cuDeviceGetAttribute, cudaDeviceGetAttribute, 3)
DRIFTLOCK_SAME_AS(cuDeviceCanAccessPeer, cudaDeviceCanAccessPeer, 3)
DRIFTLOCK_SAME_AS(cuCtxGetDevice, cudaGetDevice, 1)
DRIFTLOCK_SAME_AS(cuCtxSynchronize, cudaDeviceSynchronize, 0)
DRIFTLOCK_SAME_AS(cuCtxSetLimit, cudaDeviceSetLimit, 2)
DRIFTLOCK_SAME_AS(cuCtxGetLimit, cudaDeviceGetLimit, 2)
DRIFTLOCK_SAME_AS(cuStreamCreate, cudaStreamCreateWithFlags, 2)
DRIFTLOCK_SAME_AS(cuStreamCreateWithPriority, cudaStreamCreateWithPriority, 3)
DRIFTLOCK_SAME_AS(cuStreamDestroy_v2, cudaStreamDestroy, 1)
DRIFTLOCK_SAME_AS(cuEventCreate, cudaEventCreateWithFlags, 2)
DRIFTLOCK_SAME_AS(cuEventDestroy_v2, cudaEventDestroy, 1)
DRIFTLOCK_SAME_AS(cuEventSynchronize, cudaEventSynchronize, 1)
DRIFTLOCK_SAME_AS(cuEventQuery, cudaEventQuery, 1)
DRIFTLOCK_SAME_AS(cuEventElapsedTime, cudaEventElapsedTime, 3)
DRIFTLOCK_SAME_AS(cuEventElapsedTime_v2, cudaEventElapsedTime, 3)
DRIFTLOCK_BOTH_STREAMS(cuStreamSynchronize, _ptsz, cudaStreamSynchronize, 1)
DRIFTLOCK_BOTH_STREAMS(cuStreamQuery, _ptsz, cudaStreamQuery, 1)
DRIFTLOCK_BOTH_STREAMS(cuStreamWaitEvent, _ptsz, cudaStreamWaitEvent, 3)
DRIFTLOCK_BOTH_STREAMS(cuEventRecord, _ptsz, cudaEventRecord, 2)
DRIFTLOCK_BOTH_STREAMS(cuLaunchHostFunc, _ptsz, cudaLaunchHostFunc, 3)

// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)
