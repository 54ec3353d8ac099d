// Streams and events.

#include "src/checker/cudart/state.hpp"

#include "src/checker/cudart/exports.hpp"

using driftlock::cudart::State;
using driftlock::ptx::VirtualDevice;

namespace {

template <class Action>
cudaError_t on_device(Action action) {
  return State::call([&](State& state) { action(state.device()); });
}

cudaError_t call_in(cudaStream_t stream, std::function<void()> function) {
  return State::call([&](State& state) {
    state.submit(stream, cudaGraphNodeTypeHost,
                 [function = std::move(function)](State& later, cudaStream_t own) {
                   later.device().next_in(own).call(function);
                 });
  });
}

/// For a call by which the host learns of a stream's work, which it cannot during a capture.
template <class Action>
cudaError_t look_at(cudaStream_t stream, Action action) {
  return State::call([&](State& state) {
    state.graphs.forbid_waiting(state.device(), stream);
    action(state.device(), state.device().next_in(stream));
  });
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage): CUDA's own names.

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

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  *priority = 0;
  return on_device([&](VirtualDevice& device) { device.unique_handle_of(stream); });
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return on_device([&](VirtualDevice& device) {
    *id = reinterpret_cast<std::uintptr_t>(device.unique_handle_of(stream));
  });
}

DRIFTLOCK_CALL(cudaStreamGetDevice, cudaStream_t stream, int* gpu) {
  return on_device([&](VirtualDevice& device) { *gpu = static_cast<int>(device.gpu_of(stream)); });
}

// A stream's attributes change only how fast a GPU is.
DRIFTLOCK_CALL(cudaStreamSetAttribute) { return driftlock::cudart::take_hint(); }
DRIFTLOCK_CALL(cudaStreamSetAttribute_ptsz) { return driftlock::cudart::take_hint(); }

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return on_device([&](VirtualDevice& device) { device.destroy_stream(stream); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return look_at(stream, [](VirtualDevice& /*device*/, auto& queue) { queue.synchronize(); });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return look_at(stream, [](VirtualDevice& device, auto& queue) { device.query(queue.record()); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return State::call([&](State& state) {
    if (flags != cudaEventWaitDefault) State::lack("events that a graph shares with other work");
    if (!state.graphs.capture_wait(state.device(), stream, event))
      state.device().next_in(stream).wait(state.device().recorded_in(event));
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return call_in(stream, [=] { function(data); });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void* data,
                                  unsigned /*flags*/) {
  return call_in(stream, [=] { function(stream, cudaSuccess, data); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return on_device([&](VirtualDevice& device) {
    *event = device.create_event((flags & cudaEventDisableTiming) == 0);
  });
}
cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return on_device([&](VirtualDevice& device) { device.destroy_event(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return State::call([&](State& state) {
    if (!state.graphs.capture_record(state.device(), stream, event))
      state.device().record(event, stream);
  });
}
cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  if (flags == cudaEventRecordDefault) return cudaEventRecord(event, stream);
  return State::call(
      [](State& /*state*/) { State::lack("events that a graph shares with other work"); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return on_device([&](VirtualDevice& device) { device.device.wait(device.recorded_in(event)); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return on_device([&](VirtualDevice& device) { device.query(device.recorded_in(event)); });
}

/// The time says nothing of a GPU's.
DRIFTLOCK_CALL(cudaEventElapsedTime, float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return on_device(
      [&](VirtualDevice& device) { *milliseconds = device.milliseconds_between(start, end); });
}
DRIFTLOCK_SAME_AS(cudaEventElapsedTime_v2, driftlock_call_cudaEventElapsedTime, 3)

DRIFTLOCK_PER_THREAD(cudaStreamGetFlags_ptsz, cudaStreamGetFlags, 2)
DRIFTLOCK_PER_THREAD(cudaStreamGetPriority_ptsz, cudaStreamGetPriority, 2)
DRIFTLOCK_PER_THREAD(cudaStreamGetId_ptsz, cudaStreamGetId, 2)
DRIFTLOCK_PER_THREAD(cudaStreamSynchronize_ptsz, cudaStreamSynchronize, 1)
DRIFTLOCK_PER_THREAD(cudaStreamQuery_ptsz, cudaStreamQuery, 1)
DRIFTLOCK_PER_THREAD(cudaStreamWaitEvent_ptsz, cudaStreamWaitEvent, 3)
DRIFTLOCK_PER_THREAD(cudaLaunchHostFunc_ptsz, cudaLaunchHostFunc, 3)
DRIFTLOCK_PER_THREAD(cudaStreamAddCallback_ptsz, cudaStreamAddCallback, 4)
DRIFTLOCK_PER_THREAD(cudaEventRecord_ptsz, cudaEventRecord, 2)
DRIFTLOCK_PER_THREAD(cudaEventRecordWithFlags_ptsz, cudaEventRecordWithFlags, 3)
DRIFTLOCK_PER_THREAD(cudaStreamGetDevice_ptsz, driftlock_call_cudaStreamGetDevice, 2)

// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)
