#include "src/checker/tests/instructions/device.hpp"

#include <cuda_runtime_api.h>

#include <memory>

namespace driftlock::instructions {
namespace {

void check(cudaError_t status, const std::string& task) {
  if (status != cudaSuccess) throw DeviceFailure(task + ": " + cudaGetErrorString(status));
}

template <class T>
auto allocate(std::size_t count) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)), "allocating device memory");
  return std::unique_ptr<T, cudaError_t (*)(void*)>(static_cast<T*>(memory), cudaFree);
}

/// Waits for the kernel that was just launched.
std::vector<Bits> download(const Bits* results, std::size_t count, const std::string& task) {
  check(cudaGetLastError(), task);
  std::vector<Bits> copy(count);
  check(cudaMemcpy(copy.data(), results, count * sizeof(Bits), cudaMemcpyDeviceToHost), task);
  return copy;
}

}  // namespace

Device find_device() {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess || count == 0)
    throw NoDevice(std::string("no CUDA device can be used: ") + cudaGetErrorString(status));
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, 0), "describing the device");
  const std::string name = properties.name;

  const auto result = allocate<Bits>(1);
  launch_capability_probe(result.get());
  const cudaError_t status = cudaGetLastError();
  if (status == cudaErrorNoKernelImageForDevice)
    throw NoDevice("DRIFTLOCK_CUDA_TARGETS has nothing for " + name);
  check(status, "launching a first kernel");
  return {name, 10 * properties.major + properties.minor,
          static_cast<int>(download(result.get(), 1, "running a first kernel")[0])};
}

std::vector<Bits> run(const Form& form, std::span<const Operands> cases) {
  std::vector<Operands> by_thread;
  for (const Operands& each : cases) by_thread.insert(by_thread.end(), form.family.threads, each);
  const std::size_t count = by_thread.size();
  const unsigned blocks = (count + kBlockSize - 1) / kBlockSize;
  by_thread.resize(std::size_t{blocks} * kBlockSize, cases.back());

  const auto operands = allocate<Operands>(by_thread.size());
  const auto results = allocate<Bits>(by_thread.size());
  check(cudaMemcpy(operands.get(), by_thread.data(), by_thread.size() * sizeof(Operands),
                   cudaMemcpyHostToDevice),
        "uploading operands");
  form.family.launch(form.index, blocks, operands.get(), results.get());
  return download(results.get(), count, "running " + form.name);
}

}  // namespace driftlock::instructions
