// Streams and events.

#include <driftlock/gpu/compat/program.hpp>

using driftlock::compat::Program;
using driftlock::compat::Refusal;

namespace {

driftlock::emulator::Event& event_of(Program& program, cudaEvent_t handle) {
  const auto found = program.events.find(handle);
  if (found != program.events.end()) return found->second;
  program.misuse(cudaErrorInvalidResourceHandle,
                 "the event was never created, or has been destroyed");
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): CUDA's own names.

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return Program::call([&](Program& program) {
    *stream = program.create_stream((flags & cudaStreamNonBlocking) == 0);
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return Program::call([&](Program& program) {
    if (&program.stream(stream) != stream) {
      program.misuse(cudaErrorInvalidResourceHandle, "a default stream cannot be destroyed");
    }
    stream->destroyed = true;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return Program::call([&](Program& program) { program.next_in(stream).synchronize(); });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return Program::call([&](Program& program) {
    if (!program.device.query(program.next_in(stream).record())) throw Refusal{cudaErrorNotReady};
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return Program::call(
      [&](Program& program) { program.next_in(stream).wait(event_of(program, event)); });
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

cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned /*flags*/) {
  return Program::call([&](Program& program) {
    static std::uintptr_t created = 0;
    *event = reinterpret_cast<cudaEvent_t>(++created);  // NOLINT(performance-no-int-to-ptr)
    program.events[*event] = nullptr;
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return Program::call([&](Program& program) {
    event_of(program, event);
    program.events.erase(event);
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return Program::call(
      [&](Program& program) { event_of(program, event) = program.next_in(stream).record(); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return Program::call([&](Program& program) { program.device.wait(event_of(program, event)); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return Program::call([&](Program& program) {
    if (!program.device.query(event_of(program, event))) throw Refusal{cudaErrorNotReady};
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return Program::call([&](Program& program) {
    if (!event_of(program, start) || !event_of(program, end))
      throw Refusal{cudaErrorInvalidResourceHandle};
    *milliseconds = 1;
  });
}

// NOLINTEND(readability-identifier-naming)
