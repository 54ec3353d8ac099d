#include "src/checker/compat/program.hpp"

#include <driftlock/checker/emulator/calls.hpp>
#include "src/checker/emulator/running.hpp"

namespace driftlock::compat {
namespace {

emulator::Schedule schedule_of(const ProgramRequest& request) {
  return {request.seed,
          request.warp_size,
          static_cast<unsigned>(2 + request.seed % 4),
          request.max_steps,
          false,
          request.is_hip};
}

}  // namespace

Program::Program(const ProgramRequest& wanted)
    : Runtime(schedule_of(wanted), emulator::Checks::kProgram, false),
      request(wanted),
      supervision(device, request.report_folder) {
  std::atexit(finish);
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
    program.supervision.stop("launches and runtime calls in kernels (dynamic parallelism)");
  }
  return program;
}

cudaError_t& Program::last_error() {
  static thread_local cudaError_t error = cudaSuccess;
  return error;
}

void Program::refuse_feature(const char* feature) {
  const emulator::OutsideKernel outside;
  instance().supervision.stop(feature);
}

/// Work that nobody waited for is checked too.
void Program::finish() {
  const emulator::OutsideKernel outside;
  call([](Program& program) {
    program.synchronize();
    program.supervision.write_report();
  });
}

void unsupported(const char* feature) { Program::refuse_feature(feature); }

}  // namespace driftlock::compat
