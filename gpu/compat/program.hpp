#pragma once

#include <driftlock/compat/runtime_api.hpp>
#include <driftlock/core/program_run.hpp>
#include <driftlock/gpu/emulator/device.hpp>

#include <map>
#include <mutex>

/// What a cudaStream_t points at.
struct CUstream_st {  // NOLINT(readability-identifier-naming)
  explicit CUstream_st(driftlock::emulator::Device& device) : queue(device) {}

  driftlock::emulator::Stream queue;
  /// Whether it takes turns with the default stream.
  bool blocking = true;
  /// Its queued work goes on.
  bool destroyed = false;
};

namespace driftlock::compat {

/// A call that CUDA would refuse.
struct Refusal {
  cudaError_t error;
};

/// The one device of a program that `driftlock check` runs, and its report to that command.
class Program {
 public:
  /// Runs `action` with the program locked, and turns what it throws into an error code. A launch
  /// that cannot go on ends the program.
  template <class Action>
  static cudaError_t call(Action action) {
    Program& program = instance();
    const std::lock_guard lock(program.mutex_);
    try {
      action(program);
      return cudaSuccess;
    } catch (const Refusal& refusal) {
      return refusal.error == cudaErrorNotReady ? refusal.error : last_error() = refusal.error;
    } catch (const emulator::Fault&) {
      program.stop({});
    }
  }
  static cudaError_t& last_error();
  [[noreturn]] static void refuse_feature(const char* feature);

  /// Reports a call that no correct program makes, and throws Refusal.
  [[noreturn]] void misuse(cudaError_t error, const std::string& message);

  cudaStream_t create_stream(bool blocking);
  /// Throws Refusal unless the handle is valid.
  CUstream_st& stream(cudaStream_t handle);
  /// The stream's queue, made to wait for all that CUDA's default stream rules put before new work.
  emulator::Stream& next_in(cudaStream_t handle);
  void synchronize();

  const ProgramRequest request;
  emulator::Device device;
  std::map<cudaEvent_t, emulator::Event> events;
  std::uint64_t launches = 0;

 private:
  Program();
  static Program& instance();
  static void finish();
  static void report_crash(int signal);
  void write_report(bool stopped, const std::string& unsupported);
  [[noreturn]] void stop(const std::string& unsupported);

  std::recursive_mutex mutex_;
  std::map<cudaStream_t, std::unique_ptr<CUstream_st>> streams_;
  std::vector<cudaStream_t> in_order_of_creation_;
  cudaStream_t default_;
};

}  // namespace driftlock::compat
