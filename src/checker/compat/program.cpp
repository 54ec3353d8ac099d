#include "src/checker/compat/program.hpp"

#include <driftlock/checker/emulator/calls.hpp>
#include "src/checker/emulator/running.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

namespace driftlock::compat {
namespace {

emulator::Schedule schedule_of(const ProgramRequest& request) {
  return {request.seed, request.warp_size, static_cast<unsigned>(2 + request.seed % 4),
          request.max_steps};
}

/// On a stack of its own, as the crash may be an overflow.
void on_crash(void (*handler)(int)) {
  static std::array<std::byte, std::size_t{1} << 20> stack;
  const stack_t alternate{stack.data(), 0, stack.size()};
  sigaltstack(&alternate, nullptr);
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(SA_ONSTACK | SA_RESETHAND);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT})
    sigaction(signal, &action, nullptr);
}

}  // namespace

Program::Program(const ProgramRequest& wanted)
    : Runtime(schedule_of(wanted), emulator::Checks::kProgram, false), request(wanted) {
  // Written at each new hazard, so that a crash or a timeout loses none.
  device.on_new_hazard([this] { write_report(false, {}); });
  std::atexit(finish);
  on_crash(report_crash);
  static const std::terminate_handler usual = std::set_terminate([] {
    try {
      if (std::current_exception()) throw;
    } catch (const DeviceFault& fault) {
      refuse_feature(fault.what());
    } catch (...) {
      // Ignored: the usual handler tells of it.
    }
    usual();
  });
}

Program& Program::instance() {
  // Static destructors may still free memory.
  static Program& program = *new Program(ProgramRequest::from_environment());
  if (emulator::in_kernel()) {
    program.stop("launches and runtime calls in kernels (dynamic parallelism)");
  }
  return program;
}

cudaError_t& Program::last_error() {
  static thread_local cudaError_t error = cudaSuccess;
  return error;
}

void Program::write_report(bool stopped, const std::string& unsupported) {
  const emulator::OutsideKernel outside;
  ProgramReport{launches, stopped, unsupported, device.hazards(), device.fetches()}.write(
      request.report_folder);
}

void Program::stop(const std::string& unsupported) {
  write_report(true, unsupported);
  std::fflush(nullptr);
  _exit(1);
}

void Program::refuse_feature(const char* feature) {
  const emulator::OutsideKernel outside;
  instance().stop(feature);
}

/// Work that nobody waited for is checked too.
void Program::finish() {
  const emulator::OutsideKernel outside;
  call([](Program& program) {
    program.synchronize();
    program.write_report(false, {});
  });
}

/// Not safe in a signal handler, strictly. At worst the report lacks the line.
void Program::report_crash(int signal) {
  alarm(10);
  const bool in_kernel = emulator::in_kernel();
  const emulator::OutsideKernel outside;
  const char* const cause = signal == SIGABRT  ? "fails an assertion or aborts"
                            : signal == SIGFPE ? "divides an integer by zero"
                                               : "crashes";
  instance().device.report(
      HazardKind::kProgramFailure, "failure",
      fmt::format("{} {} ({})", in_kernel ? "a kernel" : "the program", cause, strsignal(signal)));
  instance().stop({});
}

void unsupported(const char* feature) { Program::refuse_feature(feature); }

}  // namespace driftlock::compat
