#include "src/checker/tests/virtual/libraries.hpp"

#include <thrust/device_vector.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/transform.h>
#include <thrust/unique.h>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

namespace driftlock::test {
namespace {

using Column = thrust::device_vector<std::uint32_t>;

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

Numbers on_host(const Column& column) {
  Numbers host(column.size());
  thrust::copy(column.begin(), column.end(), host.begin());
  return host;
}

/// The scratch memory is left unwritten, as it would be in a real program.
template <class Algorithm>
void run_with_scratch(Algorithm algorithm) {
  std::size_t bytes = 0;
  check(algorithm(nullptr, bytes));
  void* scratch = nullptr;
  check(cudaMalloc(&scratch, bytes));
  check(algorithm(scratch, bytes));
  check(cudaFree(scratch));
}

struct IsOdd {
  __device__ bool operator()(std::uint32_t value) const { return value % 2 == 1; }
};

struct ByLowByte {
  __device__ bool operator()(std::uint32_t a, std::uint32_t b) const { return a % 256 < b % 256; }
};

}  // namespace

Numbers cub_exclusive_sum(const Numbers& values) {
  Column column(values.begin(), values.end());
  run_with_scratch([&](void* scratch, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(scratch, bytes, column.data().get(), column.data().get(),
                                         static_cast<int>(column.size()));
  });
  return on_host(column);
}

Numbers cub_radix_sort_order(const Numbers& keys) {
  const Column given(keys.begin(), keys.end());
  Column sorted(keys.size()), positions(keys.size()), order(keys.size());
  thrust::sequence(positions.begin(), positions.end());
  run_with_scratch([&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, given.data().get(), sorted.data().get(),
                                           positions.data().get(), order.data().get(),
                                           static_cast<int>(keys.size()));
  });
  return on_host(order);
}

std::uint32_t cub_sum(const Numbers& values) {
  const Column column(values.begin(), values.end());
  Column sum(1);
  run_with_scratch([&](void* scratch, std::size_t& bytes) {
    return cub::DeviceReduce::Sum(scratch, bytes, column.data().get(), sum.data().get(),
                                  static_cast<int>(column.size()));
  });
  return sum[0];
}

Numbers cub_select_odd(const Numbers& values) {
  const Column column(values.begin(), values.end());
  Column selected(values.size()), count(1);
  run_with_scratch([&](void* scratch, std::size_t& bytes) {
    return cub::DeviceSelect::If(scratch, bytes, column.data().get(), selected.data().get(),
                                 count.data().get(), static_cast<int>(column.size()), IsOdd());
  });
  selected.resize(count[0]);
  return on_host(selected);
}

Numbers thrust_sort(const Numbers& values) {
  Column column(values.begin(), values.end());
  thrust::sort(column.begin(), column.end());
  return on_host(column);
}

Numbers thrust_stable_sort_by_low_byte(const Numbers& values) {
  Column column(values.begin(), values.end());
  thrust::stable_sort(column.begin(), column.end(), ByLowByte());
  return on_host(column);
}

Numbers thrust_square_all_but_first(const Numbers& values) {
  Column column(values.begin(), values.end());
  const auto second = column.begin() + 1;
  thrust::transform(second, column.end(), second, second, cuda::std::multiplies<std::uint32_t>());
  return on_host(column);
}

Numbers thrust_unique(const Numbers& values) {
  Column column(values.begin(), values.end());
  column.erase(thrust::unique(column.begin(), column.end()), column.end());
  return on_host(column);
}

int cub_scans_sharing_scratch(const Numbers& values) {
  std::array columns{Column(values.begin(), values.end()), Column(values.begin(), values.end())};
  int line = 0;
  run_with_scratch([&](void* scratch, std::size_t& bytes) {
    cudaError_t error = cudaSuccess;
    for (Column& column : columns) {
      cudaStream_t stream = nullptr;
      check(cudaStreamCreate(&stream));
      std::uint32_t* const data = column.data().get();
      const auto size = static_cast<int>(column.size());
      line = __LINE__ + 1;
      error = cub::DeviceScan::ExclusiveSum(scratch, bytes, data, data, size, stream);
      check(cudaStreamDestroy(stream));
    }
    return error;
  });
  return line;
}

}  // namespace driftlock::test
