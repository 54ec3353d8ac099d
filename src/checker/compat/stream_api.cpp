// Streams and events.

#include "src/checker/compat/program.hpp"

using driftlock::compat::Program;

// NOLINTBEGIN(readability-identifier-naming): CUDA's own names.

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return Program::call([&](Program& program) {
    *stream = program.create_stream((flags & cudaStreamNonBlocking) == 0);
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return Program::call([&](Program& program) { program.destroy_stream(stream); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return Program::call([&](Program& program) { program.next_in(stream).synchronize(); });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return Program::call([&](Program& program) { program.query(program.next_in(stream).record()); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return Program::call(
      [&](Program& program) { program.next_in(stream).wait(program.recorded_in(event)); });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return Program::call(
      [&](Program& program) { program.next_in(stream).call([=] { function(data); }); });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void* data,
                                  unsigned /*flags*/) {
  return Program::call([&](Program& program) {
    program.next_in(stream).call([=] { function(stream, cudaSuccess, data); });
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned flags) {
  return Program::call([&](Program& program) {
    *event = program.create_event((flags & cudaEventDisableTiming) == 0);
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return Program::call([&](Program& program) { program.destroy_event(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return Program::call([&](Program& program) { program.record(event, stream); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return Program::call([&](Program& program) { program.device.wait(program.recorded_in(event)); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return Program::call([&](Program& program) { program.query(program.recorded_in(event)); });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return Program::call(
      [&](Program& program) { *milliseconds = program.milliseconds_between(start, end); });
}

// NOLINTEND(readability-identifier-naming)
