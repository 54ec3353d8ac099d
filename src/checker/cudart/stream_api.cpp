// Streams and events.

#include "src/checker/cudart/state.hpp"

#include <set>

using driftlock::cudart::State;
using driftlock::ptx::VirtualDevice;

namespace {

template <class Action>
cudaError_t on_device(Action action) {
  return State::call([&](State& state) { action(state.device()); });
}

std::set<cudaEvent_t>& untimed_events() {
  static auto& events = *new std::set<cudaEvent_t>;  // Static destructors may still destroy some.
  return events;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): CUDA's own names.

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return on_device([&](VirtualDevice& device) {
    if (flags > cudaStreamNonBlocking) State::fail(cudaErrorInvalidValue);
    *stream = device.create_stream(flags != cudaStreamNonBlocking);
  });
}
cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  return cudaStreamCreateWithFlags(stream, flags);
}

/// All streams have the same priority.
cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  for (int* priority : {least, greatest}) {
    if (priority != nullptr) *priority = 0;
  }
  return cudaSuccess;
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return on_device([&](VirtualDevice& device) {
    *flags = device.is_blocking(stream) ? cudaStreamDefault : cudaStreamNonBlocking;
  });
}

/// Capturing is refused, so no stream ever is.
cudaError_t cudaStreamIsCapturing(cudaStream_t /*stream*/, cudaStreamCaptureStatus* status) {
  *status = cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return on_device([&](VirtualDevice& device) { device.destroy_stream(stream); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return on_device([&](VirtualDevice& device) { device.next_in(stream).synchronize(); });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return on_device([&](VirtualDevice& device) { device.query(device.next_in(stream).record()); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return on_device(
      [&](VirtualDevice& device) { device.next_in(stream).wait(device.recorded_in(event)); });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return on_device(
      [&](VirtualDevice& device) { device.next_in(stream).call([=] { function(data); }); });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void* data,
                                  unsigned /*flags*/) {
  return on_device([&](VirtualDevice& device) {
    device.next_in(stream).call([=] { function(stream, cudaSuccess, data); });
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return on_device([&](VirtualDevice& device) {
    *event = device.create_event();
    if ((flags & cudaEventDisableTiming) != 0) untimed_events().insert(*event);
  });
}
cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return on_device([&](VirtualDevice& device) {
    device.destroy_event(event);
    untimed_events().erase(event);
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return on_device(
      [&](VirtualDevice& device) { device.recorded_in(event) = device.next_in(stream).record(); });
}
cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned /*flags*/) {
  return cudaEventRecord(event, stream);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return on_device([&](VirtualDevice& device) { device.device.wait(device.recorded_in(event)); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return on_device([&](VirtualDevice& device) { device.query(device.recorded_in(event)); });
}

/// The time is the interpreter's, and says nothing of a GPU's.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return on_device([&](VirtualDevice& device) {
    for (cudaEvent_t event : {start, end}) {
      if (!device.recorded_in(event) || untimed_events().contains(event))
        State::fail(cudaErrorInvalidResourceHandle);
    }
    const std::optional<double> seconds = driftlock::emulator::Device::seconds_between(
        device.recorded_in(start), device.recorded_in(end));
    if (!seconds) State::fail(cudaErrorNotReady);
    *milliseconds = static_cast<float>(1000 * *seconds);
  });
}

// NOLINTEND(readability-identifier-naming)
