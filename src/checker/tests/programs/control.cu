#include "cases.cuh"

__global__ void partial_barrier(bool fixed) {
  if (fixed || threadIdx.x < 40) __syncthreads();  // expect partial_barrier early-exit
}

__global__ void two_barriers(bool fixed) {
  if (fixed || threadIdx.x < 32) {  // NOLINT(bugprone-branch-clone)
    __syncthreads();                // expect two_barriers divergent-barrier
  } else {
    __syncthreads();  // expect two_barriers divergent-barrier
  }
}

__global__ void short_warp(int* out, bool fixed) {
  const unsigned mask = __ballot_sync(~0U, threadIdx.x < 20);
  if (threadIdx.x >= 20) return;
  const int one =
      __shfl_sync(fixed ? mask : ~0U, 1, fixed ? 0 : 25);  // expect short incomplete-collective
  out[threadIdx.x] = one;
}

__global__ void not_in_mask(bool fixed) {
  if (!fixed || threadIdx.x < 16) __syncwarp(0xFFFF);  // expect not_in_mask incomplete-collective
}

__global__ void stuck(bool fixed) {
  if (threadIdx.x < 16) __syncwarp(fixed ? 0xFFFF : ~0U);  // expect stuck deadlock
  __syncthreads();                                         // expect stuck deadlock
}

__global__ void wait_for_nobody(int* flag, bool fixed) {
  if (fixed && blockIdx.x == 9) atomicExch(flag, 1);
  while (atomicAdd(flag, 0) == 0) continue;  // expect wait_for_nobody endless-spin
}

__global__ void runaway(bool fixed) {
  for (unsigned i = 0; i != 1001; i += fixed ? 1 : 2) continue;  // expect runaway endless-spin
}

__global__ void nothing() {}

__global__ void __launch_bounds__(64) bounded() {}

__global__ void with_tile() {
  __shared__ int tile[8192];
  tile[threadIdx.x] = 0;
}

void no_blocks(bool fixed) {
  nothing<<<fixed ? 1 : 0, 32>>>();  // expect no_blocks invalid-launch
  if ((cudaGetLastError() == cudaSuccess) != fixed) std::exit(4);
}

void too_many_threads(bool fixed) {
  nothing<<<1, dim3(32, fixed ? 32 : 33)>>>();  // expect too_many_threads invalid-launch
}

void beyond_bounds(bool fixed) {
  bounded<<<1, fixed ? 64 : 65>>>();  // expect beyond_bounds invalid-launch
}

void dynamic_shared(bool fixed) {
  if (fixed) cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000);
  nothing<<<1, 32, 60000>>>();  // expect dynamic_shared invalid-launch
}

void total_shared(bool fixed) {
  with_tile<<<1, 32, fixed ? 16384 : 16385>>>();  // expect total_shared invalid-launch
}

int main(int /*count*/, char** arguments) {
  return run_case(
      arguments,
      {
          {"partial_barrier", [](bool fixed) { partial_barrier<<<2, 64>>>(fixed); }},
          {"two_barriers", [](bool fixed) { two_barriers<<<2, 64>>>(fixed); }},
          {"short", [](bool fixed) { short_warp<<<1, 32>>>(zeroed(32), fixed); }},
          {"not_in_mask", [](bool fixed) { not_in_mask<<<1, 32>>>(fixed); }},
          {"stuck", [](bool fixed) { stuck<<<1, 32>>>(fixed); }},
          {"wait_for_nobody", [](bool fixed) { wait_for_nobody<<<10, 32>>>(zeroed(1), fixed); }},
          {"runaway", [](bool fixed) { runaway<<<2, 32>>>(fixed); }},
          {"no_blocks", no_blocks},
          {"too_many_threads", too_many_threads},
          {"beyond_bounds", beyond_bounds},
          {"dynamic_shared", dynamic_shared},
          {"total_shared", total_shared},
      });
}
