#pragma once

// The part of ONNX Runtime's C interface that the engine needs. The library is loaded at run time
// and reached through a table of functions, to which releases only append. So building needs
// neither it nor its headers, and the copy in its Python package, which has none, will do.

#include <driftlock/base/errors.hpp>

#include <memory>

namespace driftlock::io::ort {

/// Places in the table.
enum Function {
  kGetErrorMessage = 2,
  kCreateEnv = 3,
  kDisableTelemetryEvents = 6,
  kCreateSessionFromArray = 8,
  kRun = 9,
  kCreateSessionOptions = 10,
  kSetIntraOpNumThreads = 24,
  kSetInterOpNumThreads = 25,
  kCreateTensorWithDataAsOrtValue = 49,
  kGetTensorMutableData = 51,
  kGetTensorElementType = 60,
  kGetTensorShapeElementCount = 64,
  kGetTensorTypeAndShape = 65,
  kCreateCpuMemoryInfo = 69,
  kReleaseStatus = 93,
  kReleaseSession = 95,
  kReleaseValue = 96,
  kReleaseTensorTypeAndShapeInfo = 99,
  kReleaseSessionOptions = 100
};

/// Throws BackendUnavailable if the library is not found.
void* const* function_table();

/// The arguments must have exactly the types of the function's parameters, but that all of the
/// library's objects are `void*` here.
template <class Result, class... Arguments>
Result invoke(Function function, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(function_table()[function])(arguments...);
}

template <Function kRelease>
struct Release {
  void operator()(void* object) const { invoke<void>(kRelease, object); }
};

template <Function kRelease>
using Owned = std::unique_ptr<void, Release<kRelease>>;

/// Throws InputError with the library's message.
template <class... Arguments>
void call(Function function, Arguments... arguments) {
  const Owned<kReleaseStatus> status(invoke<void*>(function, arguments...));
  if (!status) return;
  throw InputError(std::string("ONNX Runtime: ") +
                   invoke<const char*>(kGetErrorMessage, status.get()));
}

/// For a function that leaves a new object in its last parameter.
template <class... Arguments>
void* create(Function function, Arguments... arguments) {
  void* object = nullptr;
  call(function, arguments..., &object);
  return object;
}

}  // namespace driftlock::io::ort
