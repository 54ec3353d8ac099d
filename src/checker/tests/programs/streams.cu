#include "cases.cuh"

__global__ void produce(int* data) {
  *data = 5;  // expect no_event race data; expect non_blocking race data; expect managed race total
}

__global__ void consume(const int* data, int* out) {
  *out = *data;  // expect no_event race data; expect non_blocking race data
}

__global__ void use(int* data) {
  *data = 6;  // expect early_free use-after-free data
}

cudaStream_t make_stream(unsigned flags = cudaStreamDefault) {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, flags);
  return stream;
}

void wait_for(cudaStream_t waiter, cudaStream_t other) {
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  cudaEventRecord(event, other);
  cudaStreamWaitEvent(waiter, event);
  cudaEventDestroy(event);
}

void no_event(bool fixed) {
  int* data = zeroed(1);
  int* out = zeroed(1);
  cudaStream_t first = make_stream();
  cudaStream_t second = make_stream();
  produce<<<1, 1, 0, first>>>(data);
  if (fixed) wait_for(second, first);
  consume<<<1, 1, 0, second>>>(data, out);
  require_result(fixed, out, 5);
}

/// Only a blocking stream takes turns with the default one.
void non_blocking(bool fixed) {
  int* data = zeroed(1);
  int* out = zeroed(1);
  cudaDeviceSynchronize();
  produce<<<1, 1>>>(data);
  consume<<<1, 1, 0, make_stream(fixed ? cudaStreamDefault : cudaStreamNonBlocking)>>>(data, out);
}

void early_read(bool fixed) {
  int* count = nullptr;
  cudaMallocHost(&count, sizeof(int));
  cudaStream_t stream = make_stream();
  cudaMemcpyAsync(count, zeroed(1), 4, cudaMemcpyDefault, stream);  // expect early_read race count
  while (fixed && cudaStreamQuery(stream) == cudaErrorNotReady) continue;
  if (*count != 0 && fixed) std::exit(4);  // expect early_read race count
}

void early_pageable_read(bool fixed) {
  static int count = 1;
  cudaStream_t stream = make_stream();
  cudaMemcpyAsync(&count, zeroed(1), 4, cudaMemcpyDeviceToHost, stream);  // expect pageable race
  if (fixed) cudaStreamSynchronize(stream);
  if (count != 0) std::exit(4);  // expect pageable race
}

void early_reuse(bool fixed) {
  int* staging = nullptr;
  cudaMallocHost(&staging, sizeof(int));
  *staging = 1;
  int* data = zeroed(1);
  cudaEvent_t copied = nullptr;
  cudaEventCreate(&copied);
  cudaMemcpyAsync(data, staging, 4, cudaMemcpyHostToDevice);  // expect early_reuse race staging
  cudaEventRecord(copied);
  if (fixed) cudaEventSynchronize(copied);
  std::memset(staging, 0, 4);  // expect early_reuse race staging
  require_result(fixed, data, 1);
}

void managed(bool fixed) {
  int* total = nullptr;
  cudaMallocManaged(&total, sizeof(int));
  produce<<<1, 1>>>(total);
  if (fixed) cudaDeviceSynchronize();
  if (*total != 5 && fixed) std::exit(4);  // expect managed race total
}

__managed__ int counter;
__global__ void count() {
  counter = 1;  // expect variable race counter
}
void variable(bool fixed) {
  count<<<1, 1>>>();
  if (fixed) cudaDeviceSynchronize();
  if (counter != 1 && fixed) std::exit(4);  // expect variable race counter
}

void early_free(bool fixed) {
  int* data = zeroed(1);
  cudaStream_t user = make_stream();
  cudaStream_t owner = make_stream();
  use<<<1, 1, 0, user>>>(data);
  if (fixed) wait_for(owner, user);
  cudaFreeAsync(data, owner);  // expect early_free use-after-free data
}

void destroyed_stream(bool fixed) {
  cudaStream_t stream = make_stream();
  if (!fixed) cudaStreamDestroy(stream);
  cudaMemsetAsync(zeroed(1), 0, 4, stream);  // expect destroyed_stream invalid-call
}

int main(int /*count*/, char** arguments) {
  return run_case(arguments, {{"no_event", no_event},
                              {"non_blocking", non_blocking},
                              {"early_read", early_read},
                              {"pageable", early_pageable_read},
                              {"early_reuse", early_reuse},
                              {"managed", managed},
                              {"variable", variable},
                              {"early_free", early_free},
                              {"destroyed_stream", destroyed_stream}});
}
