#pragma once

#include <driftlock/checker/compat/runtime_api.hpp>
#include <driftlock/checker/emulator/program_run.hpp>
#include "src/checker/emulator/runtime.hpp"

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
    Program& program = instance();
    const std::lock_guard lock(program.mutex_);
    try {
      action(program);
      return cudaSuccess;
    } catch (const Refusal& refusal) {
      const auto error = static_cast<cudaError_t>(refusal.status);
      return error == cudaErrorNotReady ? error : last_error() = error;
    } catch (const DeviceFault&) {
      program.stop({});
    }
  }
  static cudaError_t& last_error();
  [[noreturn]] static void refuse_feature(const char* feature);

  const ProgramRequest request;
  std::uint64_t launches = 0;

 private:
  explicit Program(const ProgramRequest& wanted);
  static Program& instance();
  static void finish();
  static void report_crash(int signal);
  void write_report(bool stopped, const std::string& unsupported);
  [[noreturn]] void stop(const std::string& unsupported);

  std::recursive_mutex mutex_;
};

}  // namespace driftlock::compat
