#include <cuda/atomic>

#include "cases.cuh"

enum Fence { kNone, kBlock, kDevice };

__device__ void fence(Fence kind) {
  if (kind == kBlock) __threadfence_block();
  if (kind == kDevice) __threadfence();
}

/// The last block to finish sums what all have written.
__global__ void last_block(volatile int* partial, unsigned* done, int* total, Fence kind) {
  __shared__ bool is_last;
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = 1;  // expect last_block race; expect narrow_fence race
    fence(kind);
    is_last = atomicInc(done, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (!is_last) return;
  if (threadIdx.x == 0 && kind == kDevice) *done = 0;
  for (unsigned i = threadIdx.x; i < gridDim.x; i += blockDim.x) {
    atomicAdd(total, partial[i]);  // expect last_block race; expect narrow_fence race
  }
}

void sum_by_last_block(bool fixed, Fence faulty) {
  int* total = zeroed(1);
  last_block<<<300, 64>>>(zeroed(300), zeroed<unsigned>(1), total, fixed ? kDevice : faulty);
  require_result(fixed, total, 300);
}

/// Every thread writes and fences, and one signals for all.
__global__ void fence_then_barrier(int* data, int* done, bool fixed) {
  __shared__ bool is_last;
  data[blockIdx.x * blockDim.x + threadIdx.x] = 1;  // expect fence_then_barrier race
  __threadfence();
  if (fixed) __syncthreads();
  if (threadIdx.x == 0) is_last = atomicAdd(done, 1) == 1;
  __syncthreads();
  if (!is_last) return;
  const int other = data[(1 - blockIdx.x) * 64 + threadIdx.x];  // expect fence_then_barrier race
  data[128 + threadIdx.x] = other;
}

__global__ void locked(int* lock, int* total, bool fixed) {
  while (atomicCAS(lock, 0, 1) != 0) continue;
  __threadfence();
  *total += 1;  // expect spin_lock race data
  if (fixed) __threadfence();
  atomicExch(lock, 0);
}

__global__ void volatile_lock(int* lock, volatile int* total, bool fixed) {
  while (atomicCAS(lock, 0, 1) != 0) continue;
  __threadfence();
  *total = *total + 1;  // expect volatile_lock race data
  if (fixed) __threadfence();
  if (fixed) *static_cast<volatile int*>(lock) = 0;
  if (!fixed) atomicExch(lock, 0);
}

/// Its first read is only a guess, unless the result is stored without a comparison.
__global__ void swap_loop(int* largest, bool fixed) {
  const int value = static_cast<int>(threadIdx.x);
  int seen = *largest;                           // expect swap_loop race data
  if (!fixed) atomicAdd(largest, value - seen);  // expect swap_loop race data
  for (int assumed = -1; fixed && seen != assumed;) {
    assumed = seen;
    seen = atomicCAS(largest, assumed, max(assumed, value));
  }
}

/// Each block waits for the one before it, and there are more than can be resident. What it reads
/// comes from two blocks back, so the order has to carry over.
__global__ void look_back(volatile int* ready, int* sums, bool fixed) {
  if (threadIdx.x != 0) return;
  const unsigned block = blockIdx.x;
  while (block > 0 && ready[block - 1] == 0) continue;
  __threadfence();
  const int before = block > 1 ? sums[block - 2] : 0;  // expect look_back race data
  sums[block] = before + 1;                            // expect look_back race data
  if (fixed) __threadfence();
  ready[block] = 1;
}

/// A word that holds both the flag and the value needs no fence.
__global__ void packed_look_back(volatile int* words, bool fixed) {
  if (threadIdx.x != 0) return;
  int before = 0;
  do {
    if (blockIdx.x > 0) before = words[blockIdx.x - 1];  // expect packed race data
  } while (fixed && blockIdx.x > 0 && before == 0);
  words[blockIdx.x] = before + 1;  // expect packed race data
}

__global__ void release_store(int* flag, int* data, bool fixed) {
  const cuda::atomic_ref<int, cuda::thread_scope_device> ready(*flag);
  if (blockIdx.x == 0) {
    data[0] = 5;  // expect release_store race data
    ready.store(1, fixed ? cuda::memory_order_release : cuda::memory_order_relaxed);
    return;
  }
  while (ready.load(cuda::memory_order_acquire) == 0) continue;
  data[1] = data[0];  // expect release_store race data
}

__global__ void between_warps(int* out, bool fixed) {
  __shared__ int value;
  __shared__ int flag;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (threadIdx.x == 0) {
    value = 5;  // expect block_fence race value
    if (fixed) __threadfence_block();
    atomicExch(&flag, 1);
  }
  if (threadIdx.x != 32) return;
  while (atomicAdd(&flag, 0) == 0) continue;
  __threadfence_block();
  *out = value;  // expect block_fence race value
}

/// The writer fences, but the reader's cache may still hold the old value.
__global__ void reader_fence(int* flag, int* data, bool fixed) {
  if (blockIdx.x == 0) {
    data[0] = 5;  // expect reader_fence race data
    __threadfence();
    atomicExch(flag, 1);
    return;
  }
  while (atomicAdd(flag, 0) == 0) continue;
  if (fixed) __threadfence();
  data[1] = data[0];  // expect reader_fence race data
}

/// It needs all blocks resident at once.
__global__ void grid_barrier(unsigned* arrived, int* data, bool fixed) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  data[i] = 1;  // expect grid_barrier race data
  __syncthreads();
  if (threadIdx.x == 0) {
    if (fixed) __threadfence();
    atomicAdd(arrived, 1);
    while (atomicAdd(arrived, 0) < gridDim.x) continue;
  }
  __syncthreads();
  data[4096 + i] = data[4095 - i];  // expect grid_barrier race data
}

int main(int /*count*/, char** arguments) {
  return run_case(
      arguments,
      {
          {"last_block", [](bool fixed) { sum_by_last_block(fixed, kNone); }},
          {"narrow_fence", [](bool fixed) { sum_by_last_block(fixed, kBlock); }},
          {"fence_then_barrier",
           [](bool fixed) { fence_then_barrier<<<2, 64>>>(zeroed(192), zeroed(1), fixed); }},
          {"spin_lock",
           [](bool fixed) {
             int* total = zeroed(1);
             locked<<<8, 64>>>(zeroed(1), total, fixed);
             require_result(fixed, total, 512);
           }},
          {"look_back",
           [](bool fixed) {
             int* sums = zeroed(1000);
             look_back<<<1000, 128>>>(zeroed(1000), sums, fixed);
             require_result(fixed, sums + 999, 500);
           }},
          {"packed",
           [](bool fixed) {
             int* words = zeroed(50);
             packed_look_back<<<50, 32>>>(words, fixed);
             require_result(fixed, words + 49, 50);
           }},
          {"volatile_lock",
           [](bool fixed) { volatile_lock<<<4, 8>>>(zeroed(1), zeroed(1), fixed); }},
          {"swap_loop", [](bool fixed) { swap_loop<<<2, 32>>>(zeroed(1), fixed); }},
          {"release_store",
           [](bool fixed) { release_store<<<2, 1>>>(zeroed(1), zeroed(2), fixed); }},
          {"reader_fence", [](bool fixed) { reader_fence<<<2, 1>>>(zeroed(1), zeroed(2), fixed); }},
          {"block_fence", [](bool fixed) { between_warps<<<1, 64>>>(zeroed(1), fixed); }},
          {"grid_barrier",
           [](bool fixed) { grid_barrier<<<64, 64>>>(zeroed<unsigned>(1), zeroed(8192), fixed); }},
      });
}
