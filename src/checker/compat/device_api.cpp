// Errors, the device's properties, and launches.

#include "src/checker/compat/program.hpp"

#include <algorithm>
#include <utility>

namespace driftlock::compat {
namespace {

/// The most that a kernel can ask for, which is an H100's, and what AMD's GPUs give every kernel.
constexpr std::size_t kMostCudaSharedBytes = std::size_t{227} << 10;
constexpr std::size_t kHipSharedBytes = std::size_t{64} << 10;

alignas(1024) std::array<
    std::byte, kMostCudaSharedBytes + std::size_t{2} * DRIFTLOCK_VARIABLE_ALIGNMENT> dynamic_shared;

/// By kernel, the dynamic shared memory that the program has asked to be allowed.
std::map<const void*, std::size_t>& allowances() {
  static auto& allowed = *new std::map<const void*, std::size_t>;
  return allowed;
}

std::size_t most_shared_bytes(const Program& program, const void* kernel) {
  if (program.request.is_hip) return kHipSharedBytes;
  const auto own = allowances().find(kernel);
  const bool is_allowed = kernel != nullptr ? own != allowances().end() : !allowances().empty();
  return is_allowed ? emulator::most_shared_bytes_of(program.request.capability)
                    : emulator::kDefaultSharedBytes;
}

cudaDeviceProp properties_of(const Program& program, int device) {
  if (device != 0) throw Refusal{Status::kInvalidDevice};
  cudaDeviceProp properties;
  properties.major = static_cast<int>(program.request.capability / 10);
  properties.minor = static_cast<int>(program.request.capability % 10);
  properties.warpSize = static_cast<int>(program.request.warp_size);
  properties.sharedMemPerBlock =
      program.request.is_hip ? kHipSharedBytes : emulator::kDefaultSharedBytes;
  properties.sharedMemPerBlockOptin =
      program.request.is_hip ? kHipSharedBytes
                             : emulator::most_shared_bytes_of(program.request.capability);
  if (program.request.is_hip) properties.maxThreadsDim[2] = properties.maxThreadsPerBlock;
  properties.sharedMemPerMultiprocessor = properties.sharedMemPerBlockOptin;
  return properties;
}

struct ErrorText {
  const char *name, *hip_name, *meaning;
};

ErrorText text_of(cudaError_t error) {
#define DRIFTLOCK_ERROR(name, hip_name, meaning) \
  if (error == cuda##name) return {"cuda" #name, "hip" #hip_name, meaning};
  DRIFTLOCK_ERROR(Success, Success, "no error")
  DRIFTLOCK_ERROR(ErrorInvalidValue, ErrorInvalidValue, "invalid argument")
  DRIFTLOCK_ERROR(ErrorMemoryAllocation, ErrorOutOfMemory, "out of memory")
  DRIFTLOCK_ERROR(ErrorInvalidConfiguration, ErrorInvalidConfiguration,
                  "invalid configuration argument")
  DRIFTLOCK_ERROR(ErrorInvalidPitchValue, ErrorInvalidPitchValue, "invalid pitch argument")
  DRIFTLOCK_ERROR(ErrorInvalidSymbol, ErrorInvalidSymbol, "invalid device symbol")
  DRIFTLOCK_ERROR(ErrorInvalidDevice, ErrorInvalidDevice, "invalid device ordinal")
  DRIFTLOCK_ERROR(ErrorInvalidResourceHandle, ErrorInvalidHandle, "invalid resource handle")
  DRIFTLOCK_ERROR(ErrorNotReady, ErrorNotReady, "device not ready")
#undef DRIFTLOCK_ERROR
  return {"cudaErrorUnknown", "hipErrorUnknown", "unknown error"};
}

}  // namespace

void* dynamic_shared_memory() { return &dynamic_shared[DRIFTLOCK_VARIABLE_ALIGNMENT]; }

cudaError_t allow_shared_bytes(const void* kernel, int bytes) {
  return Program::call([&](Program& program) {
    if (bytes < 0 || std::cmp_greater(bytes, properties_of(program, 0).sharedMemPerBlockOptin)) {
      program.decline(Status::kInvalidValue,
                      "a block cannot have so much shared memory on this GPU");
    }
    allowances()[kernel] = bytes;
  });
}

void use_per_thread_default_streams() {
  Program::call([](Program& program) { program.has_per_thread_default = true; });
}

cudaError_t launch(const void* kernel, const Configuration& configuration,
                   emulator::Closure closure) {
  return Program::call([&](Program& program) {
    std::size_t most = most_shared_bytes(program, kernel);
    const auto own = allowances().find(kernel);
    if (!program.request.is_hip && own != allowances().end() &&
        configuration.shared_bytes > own->second) {
      most = own->second;
    }
    const std::span shared(static_cast<std::byte*>(dynamic_shared_memory()),
                           configuration.shared_bytes);
    if (!program.next_in(configuration.stream)
             .launch({configuration.grid, configuration.block, closure, shared, most})) {
      throw Refusal{Status::kInvalidConfiguration};
    }
    program.supervision.note_launch();
  });
}

}  // namespace driftlock::compat

using namespace driftlock::compat;

// NOLINTBEGIN(readability-identifier-naming): CUDA's own names.

cudaError_t cudaGetLastError() { return std::exchange(Program::last_error(), cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return Program::last_error(); }
const char* cudaGetErrorName(cudaError_t error) {
  static const bool is_hip = driftlock::ProgramRequest::from_environment().is_hip;
  return is_hip ? text_of(error).hip_name : text_of(error).name;
}
const char* cudaGetErrorString(cudaError_t error) { return text_of(error).meaning; }

cudaError_t cudaGetDeviceCount(int* count) {
  return Program::call([&](Program& /*program*/) { *count = 1; });
}
cudaError_t cudaGetDevice(int* device) {
  return Program::call([&](Program& /*program*/) { *device = 0; });
}
cudaError_t cudaSetDevice(int device) {
  return Program::call([&](Program& program) { properties_of(program, device); });
}
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return Program::call([&](Program& program) { *properties = properties_of(program, device); });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return Program::call([&](Program& program) {
    const cudaDeviceProp p = properties_of(program, device);
    const std::array<int, cudaDevAttrCooperativeLaunch + 1> values{
        p.maxThreadsPerBlock,
        p.maxThreadsDim[0],
        p.maxGridSize[0],
        static_cast<int>(p.sharedMemPerBlock),
        static_cast<int>(p.sharedMemPerBlockOptin),
        static_cast<int>(p.sharedMemPerMultiprocessor),
        p.warpSize,
        p.clockRate,
        p.multiProcessorCount,
        p.computeMode,
        p.maxThreadsPerMultiProcessor,
        p.major,
        p.minor,
        p.managedMemory,
        p.cooperativeLaunch};
    *value = values.at(attribute);
  });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, std::size_t bytes) {
  return Program::call([&](Program& program) {
    if (limit == cudaLimitMallocHeapSize) program.most_heap_bytes() = bytes;
  });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return Program::call(
      [&](Program& /*program*/) { *free = *total = cudaDeviceProp().totalGlobalMem; });
}

cudaError_t cudaDeviceSynchronize() {
  return Program::call([](Program& program) { program.synchronize(); });
}

cudaError_t cudaDeviceReset() {
  return Program::call([](Program& program) { program.reset(); });
}

// NOLINTEND(readability-identifier-naming)
