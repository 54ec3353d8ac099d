#include <driftlock/pool.h>

#include "cases.cuh"

__global__ void store(int* data, int index) {
  data[index] = 1;  // expect past_end out-of-bounds data; expect before_start out-of-bounds data
}

__global__ void store_far(int* data, int index) {
  data[index] = 1;  // expect far_past_end out-of-bounds
}

__global__ void store_anywhere(int* data) {
  *data = 1;  // expect host_pointer invalid-access; expect freed use-after-free data
}

__global__ void shared_overrun(bool fixed) {
  __shared__ int first[1024];
  __shared__ int second[1024];
  int* const tile = first;
  second[threadIdx.x] = 0;
  tile[fixed ? 1023 : 1024] = 0;  // expect shared_overrun out-of-bounds first
}

__global__ void shared_index(int index) {
  __shared__ int only[32];
  only[index] = 0;  // expect shared_index out-of-bounds only
}

__global__ void dynamic_overrun() {
  extern __shared__ float staged[];
  staged[threadIdx.x] = 0;  // expect dynamic_overrun out-of-bounds
}

__global__ void local_overrun(int* out, int index) {
  int values[4] = {};
  *out = values[index];  // expect local_overrun out-of-bounds
}

__constant__ int table[16];
__global__ void constant_overrun(int* out, int index) {
  const int* const entries = table;
  *out = entries[index];  // expect constant_overrun out-of-bounds table
}

__global__ void fill_piece(int* piece) {
  piece[threadIdx.x] = 1;  // expect pool out-of-bounds hits
}

void pool(bool fixed) {
  char* base = zeroed<char>(4096);
  driftlock_mark_sub_buffer(base, 256, "hits");
  driftlock_mark_sub_buffer(base + 256 + DRIFTLOCK_POOL_GAP, 256, "tracks");
  fill_piece<<<1, fixed ? 64 : 65>>>(reinterpret_cast<int*>(base));
}

void freed(bool fixed) {
  int* data = zeroed(1);
  if (!fixed) cudaFree(data);  // expect freed use-after-free
  store_anywhere<<<1, 1>>>(data);
}

void freed_twice(bool fixed) {
  int* data = zeroed(1);
  cudaFree(data);              // expect freed_twice use-after-free data
  if (!fixed) cudaFree(data);  // expect freed_twice use-after-free data
}

struct Track {
  int id;
  char flags;
};
__global__ void make_track(Track* track, bool fixed) {
  track->id = 1;
  if (fixed) track->flags = 0;
}
__global__ void use_track(const Track* track, int* out) {
  const Track copy = *track;      // Its padding was never written.
  *out = copy.id + track->flags;  // expect field uninitialised-read moved
}

/// A copy on the device keeps track of what was written.
void field(bool fixed) {
  Track* made = nullptr;
  Track* moved = nullptr;
  cudaMalloc(&made, sizeof(Track));
  cudaMalloc(&moved, sizeof(Track));
  make_track<<<1, 1>>>(made, fixed);
  cudaMemcpy(moved, made, sizeof(Track), cudaMemcpyDeviceToDevice);
  use_track<<<1, 1>>>(moved, zeroed(1));
}

__global__ void fresh_shared(bool fixed) {
  __shared__ int count;
  if (threadIdx.x == 0 && (fixed || blockIdx.x != 7)) count = 0;
  __syncthreads();
  atomicAdd(&count, 1);  // expect fresh_shared uninitialised-read count
}

void fetch_nothing(bool fixed) {
  int* result = nullptr;
  cudaMalloc(&result, 8);
  if (fixed) store<<<1, 1>>>(result, 0);
  int host[2];
  cudaMemcpy(host, result, 8, cudaMemcpyDefault);  // expect fetch uninitialised-read result
}

__global__ void misaligned(char* bytes, int offset) {
  *reinterpret_cast<float4*>(bytes + offset) = float4{};  // expect misaligned invalid-access data
}

__global__ void heap(int count) {
  int* const own = new int[4];
  for (int i = 0; i < count; ++i) own[i] = i;  // expect heap out-of-bounds
  delete[] own;
}

int main(int /*count*/, char** arguments) {
  return run_case(
      arguments,
      {
          {"past_end", [](bool fixed) { store<<<1, 1>>>(zeroed(100), fixed ? 99 : 100); }},
          {"far_past_end", [](bool fixed) { store_far<<<1, 1>>>(zeroed(1), fixed ? 0 : 1 << 28); }},
          {"before_start", [](bool fixed) { store<<<1, 1>>>(zeroed(100), fixed ? 0 : -1); }},
          {"shared_overrun", [](bool fixed) { shared_overrun<<<1, 1>>>(fixed); }},
          {"shared_index", [](bool fixed) { shared_index<<<1, 1>>>(fixed ? 31 : 32); }},
          {"dynamic_overrun", [](bool fixed) { dynamic_overrun<<<2, 64, fixed ? 256 : 64>>>(); }},
          {"local_overrun", [](bool fixed) { local_overrun<<<1, 1>>>(zeroed(1), fixed ? 3 : 4); }},
          {"constant_overrun",
           [](bool fixed) { constant_overrun<<<1, 1>>>(zeroed(1), fixed ? 15 : 16); }},
          {"pool", pool},
          {"freed", freed},
          {"freed_twice", freed_twice},
          {"field", field},
          {"fresh_shared", [](bool fixed) { fresh_shared<<<20, 32>>>(fixed); }},
          {"fetch", fetch_nothing},
          {"misaligned",
           [](bool fixed) { misaligned<<<1, 1>>>(zeroed<char>(32), fixed ? 16 : 8); }},
          {"heap", [](bool fixed) { heap<<<1, 4>>>(fixed ? 4 : 5); }},
          {"host_pointer",
           [](bool fixed) {
             static int on_host = 0;
             int local = on_host;
             store_anywhere<<<1, 1>>>(fixed ? zeroed(1) : &local);
             cudaDeviceSynchronize();
           }},
          {"device_pointer",
           [](bool fixed) {
             int* data = zeroed(1);
             if (fixed) cudaMallocManaged(&data, sizeof(int));
             *data = 1;  // expect device_pointer invalid-access data
           }},
          {"copy",
           [](bool fixed) {
             const int host[5] = {};
             const int bytes = fixed ? 16 : 20;
             cudaMemcpy(zeroed(4), host, bytes, cudaMemcpyDefault);  // expect copy out-of-bounds
           }},
          {"direction",
           [](bool fixed) {
             int host = 0;
             const cudaMemcpyKind kind = fixed ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice;
             cudaMemcpy(&host, zeroed(1), 4, kind);  // expect direction invalid-call
           }},
      });
}
