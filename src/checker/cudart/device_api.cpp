// The device's properties, and errors.

#include "src/checker/cudart/state.hpp"

#include <cstring>

using namespace driftlock::cudart;

namespace {

constexpr std::size_t kMemoryBytes = std::size_t{16} << 30;
constexpr int kClockKilohertz = 1'000'000;

void require_device(int device) {
  if (device != 0) State::fail(cudaErrorInvalidDevice);
}

cudaDeviceProp properties_of(State& state) {
  cudaDeviceProp p{};
  std::strcpy(p.name, "virtual device");  // NOLINT(clang-analyzer-security.insecureAPI.strcpy)
  p.major = static_cast<int>(state.capability() / 10);
  p.minor = static_cast<int>(state.capability() % 10);
  p.totalGlobalMem = kMemoryBytes;
  p.totalConstMem = 65536;
  p.sharedMemPerBlock = driftlock::emulator::kDefaultSharedBytes;
  p.sharedMemPerBlockOptin = p.sharedMemPerMultiprocessor = driftlock::ptx::kMostSharedBytes;
  p.regsPerBlock = p.regsPerMultiprocessor = 65536;
  p.warpSize = 32;
  p.memPitch = INT32_MAX;
  p.textureAlignment = 512;
  p.maxThreadsPerBlock = p.maxThreadsDim[0] = p.maxThreadsDim[1] = 1024;
  p.maxThreadsDim[2] = 64;
  p.maxGridSize[0] = INT32_MAX;
  p.maxGridSize[1] = p.maxGridSize[2] = 65535;
  p.multiProcessorCount = driftlock::ptx::kMultiprocessors;
  p.maxThreadsPerMultiProcessor = kMostThreadsPerMultiprocessor;
  p.maxBlocksPerMultiProcessor = kMostBlocksPerMultiprocessor;
  p.l2CacheSize = 1 << 22;
  p.memoryBusWidth = 256;
  p.asyncEngineCount = 2;
  p.canMapHostMemory = p.concurrentKernels = p.unifiedAddressing = p.managedMemory = 1;
  p.concurrentManagedAccess = p.cooperativeLaunch = p.memoryPoolsSupported = 1;
  p.hostRegisterSupported = p.canUseHostPointerForRegisteredMem = p.streamPrioritiesSupported = 1;
#if CUDART_VERSION < 13000
  p.clockRate = p.memoryClockRate = kClockKilohertz;
#endif
  return p;
}

int attribute_of(const cudaDeviceProp& p, cudaDeviceAttr attribute) {
  // clang-format off
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: return p.major;
    case cudaDevAttrComputeCapabilityMinor: return p.minor;
    case cudaDevAttrMaxThreadsPerBlock: return p.maxThreadsPerBlock;
    case cudaDevAttrMaxBlockDimX: return p.maxThreadsDim[0];
    case cudaDevAttrMaxBlockDimY: return p.maxThreadsDim[1];
    case cudaDevAttrMaxBlockDimZ: return p.maxThreadsDim[2];
    case cudaDevAttrMaxGridDimX: return p.maxGridSize[0];
    case cudaDevAttrMaxGridDimY: return p.maxGridSize[1];
    case cudaDevAttrMaxGridDimZ: return p.maxGridSize[2];
    case cudaDevAttrMaxSharedMemoryPerBlock: return static_cast<int>(p.sharedMemPerBlock);
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return static_cast<int>(p.sharedMemPerBlockOptin);
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return static_cast<int>(p.sharedMemPerMultiprocessor);
    case cudaDevAttrTotalConstantMemory: return static_cast<int>(p.totalConstMem);
    case cudaDevAttrMaxPitch: return static_cast<int>(p.memPitch);
    case cudaDevAttrTextureAlignment: return static_cast<int>(p.textureAlignment);
    case cudaDevAttrWarpSize: return p.warpSize;
    case cudaDevAttrMaxRegistersPerBlock: return p.regsPerBlock;
    case cudaDevAttrMaxRegistersPerMultiprocessor: return p.regsPerMultiprocessor;
    case cudaDevAttrMultiProcessorCount: return p.multiProcessorCount;
    case cudaDevAttrMaxThreadsPerMultiProcessor: return p.maxThreadsPerMultiProcessor;
    case cudaDevAttrMaxBlocksPerMultiprocessor: return p.maxBlocksPerMultiProcessor;
    case cudaDevAttrL2CacheSize: return p.l2CacheSize;
    case cudaDevAttrGlobalMemoryBusWidth: return p.memoryBusWidth;
    case cudaDevAttrAsyncEngineCount: return p.asyncEngineCount;
    case cudaDevAttrClockRate: case cudaDevAttrMemoryClockRate: return kClockKilohertz;
    case cudaDevAttrCanMapHostMemory: case cudaDevAttrConcurrentKernels: case cudaDevAttrGpuOverlap:
    case cudaDevAttrUnifiedAddressing: case cudaDevAttrManagedMemory:
    case cudaDevAttrConcurrentManagedAccess: case cudaDevAttrCooperativeLaunch:
    case cudaDevAttrMemoryPoolsSupported: case cudaDevAttrHostRegisterSupported:
    case cudaDevAttrCanUseHostPointerForRegisteredMem: case cudaDevAttrStreamPrioritiesSupported:
      return 1;
    case cudaDevAttrComputeMode: case cudaDevAttrIntegrated: case cudaDevAttrEccEnabled:
    case cudaDevAttrKernelExecTimeout: case cudaDevAttrPciBusId: case cudaDevAttrPciDeviceId:
    case cudaDevAttrPciDomainId: case cudaDevAttrReservedSharedMemoryPerBlock:
    case cudaDevAttrPageableMemoryAccess: case cudaDevAttrClusterLaunch:
      return 0;
    default: State::lack("the device attribute number " + std::to_string(attribute));
  }
  // clang-format on
}

const char* meaning_of(cudaError_t error) {
  switch (error) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorInvalidDevice: return "invalid device ordinal";
    case cudaErrorInvalidResourceHandle: return "invalid resource handle";
    case cudaErrorNotReady: return "device not ready";
    default: return cudaGetErrorName(error);
  }
}

/// The limits change nothing, as the device's stack, heap and printouts have none.
std::map<cudaLimit, std::size_t>& limits() {
  static std::map<cudaLimit, std::size_t> bytes{{cudaLimitStackSize, 1 << 10},
                                                {cudaLimitPrintfFifoSize, 1 << 20},
                                                {cudaLimitMallocHeapSize, 8 << 20}};
  return bytes;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): CUDA's own names.

cudaError_t cudaGetLastError() { return State::last_error(true); }
cudaError_t cudaPeekAtLastError() { return State::last_error(false); }

const char* cudaGetErrorName(cudaError_t error) {
#define DRIFTLOCK_CUDA_ERROR(name) {name, #name},
  static const std::map<cudaError_t, const char*> names{
#include "cuda_errors.inc"
  };
  const auto found = names.find(error);
  return found != names.end() ? found->second : "unrecognized error code";
}

const char* cudaGetErrorString(cudaError_t error) {
  const char* cause = nullptr;
  State::query([&](State& state) { cause = state.cause_of(error); });
  return cause != nullptr ? cause : meaning_of(error);
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}
cudaError_t cudaDriverGetVersion(int* version) { return cudaRuntimeGetVersion(version); }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  return State::query([&](State& /*state*/) { require_device(device); });
}

/// The flags tell a GPU's driver how to wait.
cudaError_t cudaSetDeviceFlags(unsigned /*flags*/) { return cudaSuccess; }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache /*preference*/) { return cudaSuccess; }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return State::query([&](State& state) {
    require_device(device);
    *properties = properties_of(state);
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return State::query([&](State& state) {
    require_device(device);
    *value = attribute_of(properties_of(state), attribute);
  });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t bytes) {
  return State::call([&](State& /*state*/) { limits()[limit] = bytes; });
}

cudaError_t cudaDeviceGetLimit(size_t* bytes, cudaLimit limit) {
  return State::call([&](State& /*state*/) {
    if (!limits().contains(limit)) State::fail(cudaErrorUnsupportedLimit);
    *bytes = limits()[limit];
  });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return State::call([&](State& /*state*/) { *free = *total = kMemoryBytes; });
}

cudaError_t cudaDeviceSynchronize() {
  return State::call([](State& state) { state.device().synchronize(); });
}

// Not every installation of the toolkit has the header that declares these.
extern "C" cudaError_t cudaProfilerStart() { return cudaSuccess; }
extern "C" cudaError_t cudaProfilerStop() { return cudaSuccess; }

cudaError_t cudaDeviceReset() {
  return State::call([](State& state) { state.device().reset(); });
}

// NOLINTEND(readability-identifier-naming)
