// Sums an array, a block at a time. Its last steps assume that a warp's lanes move in lockstep,
// which GPUs have not promised since Volta. It is broken on purpose; -DFIXED mends it.
//
//   driftlock check examples/broken_reduction.cu

#include <cstdio>
#include <vector>

constexpr unsigned kThreads = 128;
constexpr unsigned kBlocks = 8;

__global__ void sum_blocks(const int* values, int* total) {
  __shared__ int sums[kThreads];
  sums[threadIdx.x] = values[blockIdx.x * kThreads + threadIdx.x];
  __syncthreads();
  for (unsigned half = kThreads / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) {
      const int other = sums[threadIdx.x + half];
      sums[threadIdx.x] += other;
    }
    if (half > 32) __syncthreads();
#ifdef FIXED
    __syncwarp();
#endif
  }
  if (threadIdx.x == 0) atomicAdd(total, sums[0]);
}

int main() {
  const std::vector<int> ones(std::size_t{kBlocks} * kThreads, 1);
  int* values = nullptr;
  int* total = nullptr;
  cudaMalloc(&values, ones.size() * sizeof(int));
  cudaMalloc(&total, sizeof(int));
  cudaMemcpy(values, ones.data(), ones.size() * sizeof(int), cudaMemcpyHostToDevice);
  cudaMemset(total, 0, sizeof(int));
  sum_blocks<<<kBlocks, kThreads>>>(values, total);
  int sum = 0;
  cudaMemcpy(&sum, total, sizeof sum, cudaMemcpyDeviceToHost);
  std::printf("The sum of %zu ones is %d\n", ones.size(), sum);
  cudaFree(values);
  cudaFree(total);
}
