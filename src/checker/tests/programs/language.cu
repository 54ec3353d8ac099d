// A correct program that uses what `driftlock check` has to translate or provide. It checks its own
// results, and also compiles with nvcc.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_runtime.h>

#include <cassert>
#include <cstdio>
#include <memory>
#include <vector>

namespace cg = cooperative_groups;

__constant__ float weights[4];
__device__ unsigned long long device_total = 10;
__managed__ int managed_count;
extern __shared__ __align__(16) unsigned char raw_shared[];

namespace kernels {

template <class T, int kScale>
__global__ void __launch_bounds__(128, 2) scale(T* data, const T* unused) {
  extern __shared__ T staged[];
  assert(unused == nullptr && static_cast<void*>(staged) == raw_shared);
  staged[threadIdx.x] = data[threadIdx.x] * kScale;
  __syncthreads();
  data[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

}  // namespace kernels

template <class T>
__global__ void add(T* data, T amount, const int* unused = nullptr) {
  if (unused == nullptr) data[threadIdx.x] += amount;
}

template <class Function>
__global__ void apply(int* data, Function function) {
  data[threadIdx.x] = function(data[threadIdx.x]);
}

struct Handle {
  operator int*() const { return *where; }
  int* const* where;
};
__global__ void set(int* data, int value = 3) { data[threadIdx.x] = value; }

/// Its copies count themselves in host memory, which a GPU's do not.
struct Counted {
  std::shared_ptr<int> owner;
  int* data;
};
__global__ void increment(Counted counted) {  // NOLINT(performance-unnecessary-value-param)
  ++counted.data[threadIdx.x];
}

struct Vector {
  __device__ Vector() {
  }  // NOLINT(modernize-use-equals-default): shared memory runs no constructor.
  float x;
};

__host__ __device__ __noinline__ int twice(int value) { return 2 * value; }

__global__ void intrinsics(const float4* in) {
  __shared__ alignas(16) Vector tile[2][32];
  tile[0][threadIdx.x].x = __ldg(in).y;
  __syncthreads();
  assert(tile[0][31 - threadIdx.x].x == 2 && weights[3] == 4 && twice(2) == 4);
  assert(__popc(0xF0) == 4 && __clz(1) == 31 && __ffs(8) == 4 && __brev(1) == 0x80000000);
  assert(__byte_perm(0x33221100, 0x77665544, 0x7531) == 0x77553311 && __mul24(-3, 5) == -15);
  assert(__umulhi(1U << 31, 4) == 2 && __funnelshift_l(1U << 31, 1, 1) == 3 &&
         __fns(0x1A, 0, 2) == 3);
  assert(__float2int_rn(2.5F) == 2 && __float2int_rd(-0.5F) == -1 && __float2uint_rz(-1.F) == 0);
  assert(__float_as_uint(1.F) == 0x3F800000 && __saturatef(7.F) == 1 &&
         fabsf(rsqrtf(4.F) - 0.5F) < 1e-6F);
  assert(fabsf(__expf(0.F) - 1) < 1e-6F && min(3U, threadIdx.x + 3) == 3 && max(1.5F, 2.0) == 2);
  assert(__match_any_sync(~0U, threadIdx.x / 16) == (threadIdx.x < 16 ? 0xFFFFU : 0xFFFF0000U));
  assert(__reduce_add_sync(~0U, threadIdx.x) == 496 && __syncthreads_count(threadIdx.x < 5) == 5);
  assert(__shfl_down_sync(~0U, threadIdx.x, 2, 8) == threadIdx.x + (threadIdx.x % 8 < 6 ? 2 : 0));
  if (threadIdx.x % 4 == 0) assert(__activemask() == 0x11111111);
  atomicAdd(&device_total, 1);
  atomicMin(&managed_count, -static_cast<int>(threadIdx.x));
}

__device__ int sum_over(const cg::thread_group& group, int* scratch) {
  scratch[group.thread_rank()] = 1;
  group.sync();
  int sum = 0;
  for (unsigned i = 0; i < group.size(); ++i) sum += scratch[i];
  group.sync();
  return sum;
}

__global__ void groups() {
  __shared__ int scratch[96];
  const cg::thread_block block = cg::this_thread_block();
  const cg::thread_block_tile<8> tile = cg::tiled_partition<8>(block);
  const int in_block = sum_over(block, scratch);
  const int in_tile = sum_over(tile, &scratch[std::size_t{8} * tile.meta_group_rank()]);
  assert(in_block == 96 && in_tile == 8 && tile.meta_group_size() == 12);
  assert(cg::reduce(tile, tile.thread_rank(), cg::plus<unsigned>()) == 28);
  assert(tile.ballot(tile.thread_rank() == 1) == 2 && tile.shfl(block.thread_rank(), 0) % 8 == 0);
  if (block.thread_rank() % 2 == 0) assert(cg::coalesced_threads().size() == 16);
  if (cg::this_grid().thread_rank() % 96 == 0) printf("block %u\n", blockIdx.x);
}

int main() {
  std::vector<int> host(64, 1);
  host[0] = 2;
  int* data = nullptr;
  cudaMalloc(reinterpret_cast<void**>(&data), 256);
  cudaMemcpy(data, host.data(), 256, cudaMemcpyHostToDevice);
  const dim3 blockDim(64);  // NOLINT(readability-identifier-naming): hosts do reuse these names.
  // clang-format off
  ::kernels::scale<int, (8 >> 1)>
      <<<1, blockDim,
         256>>>(data, NULL);  // NOLINT(modernize-use-nullptr)
  if (host.empty()) return 1; else add<<<dim3(1), (256 >> 2)>>>(data, 1);  // NOLINT(readability-else-after-return)
  // clang-format on
  const int offset = 10;
  apply<<<1, 64>>>(data, [=] __device__(int value) { return value + offset; });
  void (*const pointer)(int*, int) = set;
  (*pointer)<<<1, 2>>>(Handle{&data}, 7);
  set<<<1, 1>>>(data);
  increment<<<1, 1>>>(Counted{std::make_shared<int>(), data});
  cudaMemcpy(host.data(), data, 256, cudaMemcpyDeviceToHost);
  assert(host[0] == 4 && host[1] == 7 && host[2] == 15 && host[63] == 19);

  const float4 values = make_float4(1, 2, 3, 4);
  cudaMemcpyToSymbol(weights, &values, sizeof values);
  void* address = nullptr;
  cudaGetSymbolAddress(&address, weights);
  intrinsics<<<1, 32>>>(static_cast<const float4*>(address));
  unsigned long long total = 0;
  cudaMemcpyFromSymbol(&total, device_total, sizeof total);
  assert(total == 42 && managed_count == -31);

  groups<<<3, 96>>>();
  std::puts("launched k<<<1, 1>>>(__shared__)");
  cudaDeviceSynchronize();
  return cudaFree(data);
}
