#include "cases.cuh"

__global__ void reverse(int* out, bool fixed) {
  __shared__ int tile[128];
  tile[threadIdx.x] = 7;  // expect missing_barrier race tile
  if (fixed) __syncthreads();
  out[threadIdx.x] = tile[127 - threadIdx.x];  // expect missing_barrier race tile
}

__global__ void refill(int* out, bool fixed) {
  extern __shared__ int staged[];
  for (int round = 0; round < 3; ++round) {
    staged[threadIdx.x] = round;  // expect refill race
    __syncthreads();
    out[threadIdx.x] += staged[(threadIdx.x + 32) % 64];  // expect refill race
    if (fixed) __syncthreads();
  }
}

__global__ void lockstep(int* out, bool fixed) {
  __shared__ volatile int sums[64];
  sums[threadIdx.x] = 1;
  sums[threadIdx.x + 32] = 0;
  __syncthreads();
  for (unsigned distance = 16; distance > 0; distance /= 2) {
    const int sum = sums[threadIdx.x] + sums[threadIdx.x + distance];  // expect lockstep race sums
    if (fixed) __syncwarp();
    sums[threadIdx.x] = sum;  // expect lockstep race sums
    if (fixed) __syncwarp();
  }
  if (threadIdx.x == 0) *out = sums[0];
}

/// Each half of the warp synchronises by itself, so a lane may read only from its own half.
__global__ void half_warps(int* out, bool fixed) {
  __shared__ int cells[32];
  cells[threadIdx.x] = 1;  // expect half_warps race cells
  __syncwarp(threadIdx.x < 16 ? 0xFFFFU : 0xFFFF0000U);
  out[threadIdx.x] = cells[threadIdx.x ^ (fixed ? 8 : 16)];  // expect half_warps race cells
}

__global__ void shuffle_is_no_barrier(int* out, bool fixed) {
  __shared__ int cells[32];
  cells[threadIdx.x] = 1;  // expect shuffle_is_no_barrier race cells
  const unsigned other = __shfl_xor_sync(~0U, threadIdx.x, 1);
  if (fixed) __syncwarp();
  out[threadIdx.x] = cells[other];  // expect shuffle_is_no_barrier race cells
}

__global__ void count(int* total, bool fixed) {
  if (threadIdx.x != 0) return;
  if (fixed) atomicAdd(total, 1);
  if (!fixed) *total += 1;  // expect between_blocks race data
}

__global__ void count_volatile(volatile int* total, bool fixed) {
  if (fixed) atomicAdd(const_cast<int*>(total), 1);
  if (!fixed) *total = *total + 1;  // expect volatile_is_not_atomic race data
}

__global__ void same_value(int* flag, bool fixed) {
  if (!fixed || threadIdx.x == 0) *flag = 1;  // expect same_value race data
}

__global__ void bytes(char* data, bool fixed) {
  if (threadIdx.x == 0) *reinterpret_cast<short*>(data) = 1;  // expect bytes race data
  if (threadIdx.x == 1) data[fixed ? 2 : 1] = 1;              // expect bytes race data
}

__device__ int device_total;
__global__ void variable(bool fixed) {
  if (fixed) atomicAdd(&device_total, 1);
  if (!fixed) ++device_total;  // expect variable race device_total
}

__global__ void guard(int* largest, bool fixed) {
  const int value = static_cast<int>(threadIdx.x) + 1;
  if (fixed || *largest < value) {  // expect guard race data
    atomicMax(largest, value);      // expect guard race data
  }
}

/// The block's own atomics are ordered after the clearing, and must not hide it from the others'.
__global__ void clear_then_add(int* total, bool fixed) {
  if (!fixed && blockIdx.x == 0 && threadIdx.x == 0) *total = 0;  // expect clear_then_add race data
  __syncthreads();
  atomicAdd(total, 1);  // expect clear_then_add race data
}

__global__ void scoped(int* totals, bool fixed) {
  atomicAdd_block(&totals[fixed ? blockIdx.x : 0], 1);  // expect scoped race data
}

/// Many read, and then the barrier orders only the writer's own block.
__global__ void many_readers(int* data, bool fixed) {
  const int value = data[0];  // expect many_readers race data
  __syncthreads();
  if (blockIdx.x == 3 && threadIdx.x == 0) data[fixed ? 1 : 0] = value;  // expect many_readers race
}

__global__ void through_library(int* data, bool fixed) {
  std::swap(data[threadIdx.x], data[fixed ? threadIdx.x + 4 : 99]);  // expect library race
}

struct Record {
  int values[20];
};
__global__ void struct_copy(Record* records, bool fixed) {
  records[fixed ? threadIdx.x : 0] = records[40];  // expect struct_copy race data
}

int main(int /*count*/, char** arguments) {
  return run_case(
      arguments,
      {
          {"missing_barrier", [](bool fixed) { reverse<<<1, 128>>>(zeroed(128), fixed); }},
          {"refill", [](bool fixed) { refill<<<1, 64, 256>>>(zeroed(64), fixed); }},
          {"lockstep",
           [](bool fixed) {
             int* out = zeroed(1);
             lockstep<<<1, 32>>>(out, fixed);
             require_result(fixed, out, 32);
           }},
          {"half_warps", [](bool fixed) { half_warps<<<1, 32>>>(zeroed(32), fixed); }},
          {"shuffle_is_no_barrier",
           [](bool fixed) { shuffle_is_no_barrier<<<1, 32>>>(zeroed(32), fixed); }},
          {"between_blocks", [](bool fixed) { count<<<2, 32>>>(zeroed(1), fixed); }},
          {"volatile_is_not_atomic",
           [](bool fixed) { count_volatile<<<2, 1>>>(zeroed(1), fixed); }},
          {"same_value", [](bool fixed) { same_value<<<1, 64>>>(zeroed(1), fixed); }},
          {"bytes", [](bool fixed) { bytes<<<1, 2>>>(zeroed<char>(4), fixed); }},
          {"variable", [](bool fixed) { variable<<<2, 2>>>(fixed); }},
          {"guard", [](bool fixed) { guard<<<1, 64>>>(zeroed(1), fixed); }},
          {"clear_then_add", [](bool fixed) { clear_then_add<<<2, 32>>>(zeroed(1), fixed); }},
          {"scoped", [](bool fixed) { scoped<<<2, 32>>>(zeroed(2), fixed); }},
          {"many_readers", [](bool fixed) { many_readers<<<4, 64>>>(zeroed(2), fixed); }},
          {"library", [](bool fixed) { through_library<<<1, 4>>>(zeroed(100), fixed); }},
          {"struct_copy", [](bool fixed) { struct_copy<<<1, 2>>>(zeroed<Record>(41), fixed); }},
      });
}
