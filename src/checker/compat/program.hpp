#pragma once

#include <driftlock/checker/compat/runtime_api.hpp>
#include <driftlock/checker/emulator/program_run.hpp>
#include "src/checker/runtime/host_turn.hpp"
#include "src/checker/runtime/runtime.hpp"
#include "src/checker/runtime/supervision.hpp"

#include <mutex>

namespace driftlock::compat {

using emulator::Refusal;
using emulator::Status;

/// The one device of a program that `driftlock check` runs, and its report to that command.
class Program : public emulator::Runtime {
 public:
  /// Runs `action` with the program locked, and turns what it throws into an error code. A launch
  /// that cannot go on ends the program.
  template <class Action>
  static cudaError_t call(Action action) {
    if (emulator::in_callback())
      refuse_feature("calls of the runtime in a stream's callback, which a GPU refuses too");
    Program& program = instance();
    const emulator::HostTurn turn(program.request.seed);
    const std::lock_guard lock(program.mutex_);
    try {
      action(program);
      return cudaSuccess;
    } catch (const Refusal& refusal) {
      const auto error = static_cast<cudaError_t>(refusal.status);
      return error == cudaErrorNotReady ? error : last_error() = error;
    } catch (const DeviceFault&) {
      program.supervision.stop();
    }
  }
  static cudaError_t& last_error();
  [[noreturn]] static void refuse_feature(const char* feature);

  const ProgramRequest request;
  emulator::Supervision supervision;

 private:
  explicit Program(const ProgramRequest& wanted);
  static Program& instance();
  static void finish();

  std::recursive_mutex mutex_;
};

}  // namespace driftlock::compat
