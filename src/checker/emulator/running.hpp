#pragma once

// What the emulator shares with the hooks that a checked build calls at each access and each step.

#include "src/checker/races/access.hpp"

namespace driftlock::emulator {

class Scheduler;

/// The GPU thread that the calling host thread is running. All zero outside a launch.
struct Running {
  Scheduler* scheduler;
  std::uintptr_t stack;
  std::size_t stack_bytes;
  /// Basic blocks until the thread has to give way.
  std::int64_t steps_left;
  bool is_counted;
  bool is_traced;    ///< Whether the scheduler hears of each basic block.
  bool is_callback;  ///< Whether the host thread runs a stream's callback, which is not checked.
};
extern __thread Running running DRIFTLOCK_EMULATOR_STATE;

/// What a function's frame pointer points at.
struct StackFrame {
  const StackFrame* caller;
  std::uintptr_t return_address;
};
#define DRIFTLOCK_THIS_FRAME \
  static_cast<const ::driftlock::emulator::StackFrame*>(__builtin_frame_address(0))

// The host's code calls these as well as kernels.
DRIFTLOCK_EMULATOR_API void on_access(const StackFrame* frame, const void* address,
                                      std::size_t bytes, AccessKind kind, bool is_aligned);
DRIFTLOCK_EMULATOR_API void on_last_step(const StackFrame* frame);
DRIFTLOCK_EMULATOR_API void on_traced_step(const StackFrame* frame);
DRIFTLOCK_EMULATOR_API void on_bad_index(const StackFrame* frame, const char* array_type,
                                         std::int64_t index);
/// For arithmetic that C++ leaves undefined, and that a GPU does in another way than a CPU.
DRIFTLOCK_EMULATOR_API void on_undefined_arithmetic(const StackFrame* frame, const char* message);
DRIFTLOCK_EMULATOR_API void on_misaligned(const StackFrame* frame, const void* address,
                                          std::size_t alignment);

// For `malloc` and `free` in kernels.
DRIFTLOCK_EMULATOR_API void* allocate_in_kernel(const StackFrame* frame, std::size_t bytes);
DRIFTLOCK_EMULATOR_API void release_in_kernel(const StackFrame* frame, void* block);

/// While one exists, instrumented code counts as the host's. The C++ library may call the
/// program's copies of its templates when the emulator uses it.
class OutsideKernel {
 public:
  OutsideKernel() : saved_(running) { running = {}; }
  ~OutsideKernel() { running = saved_; }
  OutsideKernel(const OutsideKernel&) = delete;
  OutsideKernel& operator=(const OutsideKernel&) = delete;

 private:
  Running saved_;
};

}  // namespace driftlock::emulator
