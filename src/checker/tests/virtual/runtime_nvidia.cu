#include "src/checker/tests/virtual/runtime.hpp"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>
#include <cuda/atomic>

#include <cassert>
#include <cstdio>
#include <stdexcept>

namespace driftlock::test {
namespace {

namespace cg = cooperative_groups;

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

/// Runs `launch(data)` on a copy of the values, and fetches them again.
template <class T, class Launch>
std::vector<T> on_device(std::vector<T> values, Launch launch) {
  T* data = nullptr;
  const std::size_t bytes = values.size() * sizeof(T);
  check(cudaMalloc(&data, bytes));
  check(cudaMemcpy(data, values.data(), bytes, cudaMemcpyHostToDevice));
  launch(data);
  check(cudaMemcpy(values.data(), data, bytes, cudaMemcpyDeviceToHost));
  check(cudaFree(data));
  return values;
}

__constant__ int given;
__device__ int table[4] = {1, 20, 300};
__device__ int* entry = &table[2];
__managed__ int total;

__global__ void add_variables() { total += given + *entry + table[3]; }

__global__ void reverse(int* values) {
  extern __shared__ int staged[];
  staged[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

__global__ void rotate(int* values) {
  const cg::grid_group grid = cg::this_grid();
  if (threadIdx.x == 0) values[blockIdx.x] = static_cast<int>(blockIdx.x);
  grid.sync();
  const int next = values[(blockIdx.x + 1) % gridDim.x];
  grid.sync();
  if (threadIdx.x == 0) values[blockIdx.x] = next;
}

__global__ void sum_tiles(int* sums) {
  const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  sums[threadIdx.x] = cg::reduce(tile, static_cast<int>(threadIdx.x), cg::plus<int>());
}

__global__ void apply_functions(double* values) {
  double* const own = values + std::size_t{3} * threadIdx.x;
  const __half small = __double2half(own[0]);
  own[2] = __half2float(__hmul(small, small));
  own[1] = log(fabs(own[0]));
  own[0] = sin(own[0]);
}

struct Pair {
  int first;
  double second;
};

__noinline__ __device__ Pair swapped(Pair pair, int* scratch) {
  scratch[1] = pair.first;
  return {static_cast<int>(pair.second), static_cast<double>(scratch[1])};
}

__global__ void use_calls(int* value) {
  auto* const scratch = static_cast<int*>(malloc(2 * sizeof(int)));
  const Pair pair = swapped(swapped({*value, 2}, scratch), scratch);
  *value = pair.first * static_cast<int>(pair.second);
  free(scratch);
}

__global__ void print() { printf("%u: %5.2f %s %lld%%\n", threadIdx.x, 1.5, "text", -(1LL << 40)); }

__global__ void copy_first(int* values) { values[1] = values[0]; }

__global__ void sum_wide_tiles(int* sums) {
  __shared__ int first;
  const cuda::atomic_ref<int, cuda::thread_scope_block> counter(first);
  if (threadIdx.x == 0) counter.store(1000);
  const auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  sums[threadIdx.x] = cg::reduce(tile, static_cast<int>(threadIdx.x), cg::plus<int>());
  __syncthreads();
  sums[threadIdx.x] += counter.load();
}

constexpr int kRounds = 4, kRoundSize = 64;

__global__ void double_buffer(int* values, bool has_last_barrier, bool waits) {
  __shared__ int buffers[2][kRoundSize];
  const auto fetch = [&](int round) {
    const int index = round * kRoundSize + static_cast<int>(threadIdx.x);
    __pipeline_memcpy_async(&buffers[round % 2][threadIdx.x], &values[index], sizeof(int));
    __pipeline_commit();
  };
  int sum = 0;
  buffers[0][threadIdx.x] = buffers[1][threadIdx.x] = 0;
  fetch(0);
  for (int round = 0; round < kRounds; ++round) {
    fetch(round + 1);
    if (waits) __pipeline_wait_prior(1);
    __syncthreads();
    sum += buffers[round % 2][kRoundSize - 1 - threadIdx.x];
    if (has_last_barrier) __syncthreads();
  }
  __pipeline_wait_prior(0);
  values[threadIdx.x] = sum;
}

__global__ void search(int* count) {
  __shared__ int sorted[32];
  sorted[threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x > 0) return;
  *count = static_cast<int>(thrust::lower_bound(thrust::seq, sorted, sorted + *count, 5) - sorted);
}

__global__ void shuffle_in_tile(int* values) {
  const auto tile = cg::tiled_partition<32>(cg::this_thread_block());
  if (threadIdx.x < 20) values[threadIdx.x] = tile.shfl_down(1, 16);
}

__global__ void store_index(int* value) { *value = static_cast<int>(threadIdx.x); }

template <bool kWaits>
__global__ void start_early() {
#if __CUDA_ARCH__ >= 900
  if (kWaits) cudaGridDependencySynchronize();
#endif
}

__global__ void expect_positive(int value) { assert(value > 0); }

__noinline__ __device__ int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
__global__ void call_fibonacci(int n) { total = fibonacci(n); }

}  // namespace

int sum_of_variables(int constant, int managed) {
  check(cudaMemcpyToSymbol(given, &constant, sizeof constant));
  total = managed;
  add_variables<<<1, 1>>>();
  check(cudaDeviceSynchronize());
  return total;
}

cudaError_t reverse_in_shared(std::vector<int>& values, int shared_bytes, bool asks_for_it) {
  if (asks_for_it)
    check(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  values = on_device(values, [&](int* data) { reverse<<<1, values.size(), shared_bytes>>>(data); });
  return cudaGetLastError();
}

std::vector<int> rotate_by_grid_sync(int blocks) {
  return on_device(std::vector<int>(blocks), [&](int* data) {
    void* argument = static_cast<void*>(&data);
    check(cudaLaunchCooperativeKernel(rotate, blocks, 64, &argument));
  });
}

std::vector<int> tile_sums(int threads) {
  return on_device(std::vector<int>(threads), [&](int* data) { sum_tiles<<<1, threads>>>(data); });
}

std::vector<double> library_functions(const std::vector<double>& values) {
  std::vector<double> triples;
  for (const double value : values) triples.insert(triples.end(), 3, value);
  return on_device(triples, [&](double* data) { apply_functions<<<1, values.size()>>>(data); });
}

int through_calls_and_heap(int value) {
  check(cudaHostRegister(&value, sizeof value, cudaHostRegisterMapped));
  int* mapped = nullptr;
  check(cudaHostGetDevicePointer(&mapped, &value, 0));
  use_calls<<<1, 1>>>(mapped);
  check(cudaDeviceSynchronize());
  check(cudaHostUnregister(&value));
  return value;
}

void print_from_two_threads() {
  print<<<1, 2>>>();
  check(cudaDeviceSynchronize());
}

int hand_over(bool waits) {
  return on_device(std::vector<int>(2), [&](int* data) {
    cudaStream_t filling = nullptr, reading = nullptr;
    cudaEvent_t filled = nullptr;
    check(cudaStreamCreate(&filling));
    check(cudaStreamCreate(&reading));
    check(cudaEventCreate(&filled));
    check(cudaMemsetAsync(data, 1, sizeof *data, filling));
    check(cudaEventRecord(filled, filling));
    if (waits) check(cudaStreamWaitEvent(reading, filled));
    copy_first<<<1, 1, 0, reading>>>(data);
    check(cudaEventDestroy(filled));
    check(cudaStreamDestroy(filling));
    check(cudaStreamDestroy(reading));
  })[1];
}

std::vector<int> wide_tile_sums() {
  return on_device(std::vector<int>(128), [](int* data) { sum_wide_tiles<<<1, 128>>>(data); });
}

int sum_by_double_buffering(bool has_last_barrier, bool waits) {
  return on_device(std::vector<int>(std::size_t{kRounds + 1} * kRoundSize, 1), [&](int* data) {
    double_buffer<<<1, kRoundSize>>>(data, has_last_barrier, waits);
  })[0];
}

void search_beyond_a_shared_array() {
  on_device(std::vector{34}, [](int* data) { search<<<1, 32>>>(data); });
}

void shuffle_in_a_tile_that_has_lost_lanes() {
  on_device(std::vector<int>(32), [](int* data) { shuffle_in_tile<<<1, 32>>>(data); });
}

void race_on_registered_memory() {
  int value = 0;
  check(cudaHostRegister(&value, sizeof value, cudaHostRegisterMapped));
  store_index<<<1, 2>>>(&value);
  check(cudaHostUnregister(&value));
}

cudaError_t launch_early(bool waits) {
  cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t configuration{1, 1, 0, nullptr, &early, 1};
  return cudaLaunchKernelEx(&configuration, waits ? start_early<true> : start_early<false>);
}

cudaError_t fail_an_assertion() {
  expect_positive<<<1, 1>>>(0);
  return cudaDeviceSynchronize();
}

cudaError_t recurse(int depth) {
  call_fibonacci<<<1, 1>>>(depth);
  return cudaDeviceSynchronize();
}

}  // namespace driftlock::test
