// Sums a block with HIP's warp operations. With -DLANES=32 it is right for one width only.

#include <hip/hip_runtime.h>

#ifndef LANES
#define LANES warpSize
#endif

__global__ void count_even(int* total) {
  const unsigned long long even = __ballot(threadIdx.x % 2 == 0);
  int count = __popcll(even & 1ULL << __lane_id());
  for (int distance = LANES / 2; distance > 0; distance /= 2) count += __shfl_down(count, distance);
  if (__lane_id() == 0) atomicAdd(total, (make_int2(count, 0) * 2).x / 2);
}

int main() {
  int* total = nullptr;
  hipMalloc(&total, sizeof(int));
  hipMemset(total, 0, sizeof(int));
  hipLaunchKernelGGL(count_even, dim3(2), dim3(128), 0, nullptr, total);
  int host = 0;
  if (hipMemcpy(&host, total, sizeof host, hipMemcpyDeviceToHost) != hipSuccess) return 1;
  printf("%d even\n", host);
  return hipFree(total);
}
