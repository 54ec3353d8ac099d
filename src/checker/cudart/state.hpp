#pragma once

// The stand-in for CUDA's runtime. It is compiled against the toolkit's own headers, and linked
// into a module or a program in place of libcudart_static.a. Like that library, each copy has a
// state of its own, and one device.

#include "src/checker/ptx/virtual_device.hpp"

#include <cuda_runtime_api.h>

#include <list>
#include <mutex>

namespace driftlock::cudart {

using emulator::Refusal;
using emulator::Status;

/// Whether the device looks for hazards. It is all that a checked twin has of its own.
bool is_checked();

/// What nvcc has made of one source file.
struct Binary {
  const void* fat_binary = nullptr;
  ptx::Module* module = nullptr;  ///< Once it is needed.
  /// The host's pointers to its managed variables, with their names.
  std::vector<std::pair<void**, const char*>> managed;
};

/// A kernel or a variable.
struct Entry {
  Binary* binary = nullptr;
  const char* name = nullptr;
  /// The dynamic shared memory that a kernel has been allowed.
  std::optional<std::size_t> shared_bytes;
};

class State {
 public:
  /// Runs `action` with the state locked, and turns what it throws into an error code. After a
  /// kernel's fault or a refusal, it only gives that error again, as a GPU does.
  template <class Action>
  static cudaError_t call(Action action) {
    return query([&](State& state) {
      if (state.sticky_error_ != cudaSuccess)
        throw Refusal{static_cast<Status>(state.sticky_error_)};
      action(state);
    });
  }
  /// The same for a call that needs no working device.
  template <class Action>
  static cudaError_t query(Action action) {
    State& state = instance();
    const std::lock_guard lock(state.mutex_);
    try {
      action(state);
      return cudaSuccess;
    } catch (...) {
      return state.error_for_exception();
    }
  }
  /// The same for a call that gives something back. After a refusal it does nothing, and succeeds:
  /// Thrust would throw from a destructor, and end the program before it can say what is lacking.
  template <class Action>
  static cudaError_t release(Action action) {
    bool is_refused = false;
    const cudaError_t error = call(action);
    query([&](State& state) { is_refused = state.is_refusal_; });
    return is_refused ? cudaSuccess : error;
  }
  /// Throws for a feature that the virtual device lacks.
  [[noreturn]] static void lack(const std::string& feature);
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): Status names only some numbers.
  [[noreturn]] static void fail(cudaError_t error) { throw Refusal{static_cast<Status>(error)}; }

  /// The calling thread's last error, or the sticky one.
  static cudaError_t last_error(bool resets);
  /// The cause of the sticky error, if this is the one.
  [[nodiscard]] const char* cause_of(cudaError_t error) const;
  /// What the device has refused to run, if anything. The caller must tell the user.
  std::optional<std::string> take_refusal();

  /// It is in the calling thread's session. A thread that has entered none works for whichever
  /// entered one last, since a back end may start threads.
  ptx::VirtualDevice& device();
  /// Returns the one that the thread was in.
  std::shared_ptr<ptx::Session> enter(std::shared_ptr<ptx::Session> session);
  void close(const std::shared_ptr<ptx::Session>& session);

  ptx::Module& module_of(Binary& binary);
  /// These take the address by which the host's code knows them.
  Entry& kernel_entry(const void* function);
  ptx::Kernel& kernel(const void* function);
  std::span<std::byte> variable(const void* symbol);
  /// 90 for sm_90. The device is the newest card that the program has PTX for.
  unsigned capability();

  std::list<Binary> binaries;
  std::map<const void*, Entry> kernels, variables;

 private:
  static State& instance();
  static void report_at_exit();
  cudaError_t error_for_exception();

  std::recursive_mutex mutex_;
  std::optional<ptx::VirtualDevice> device_;
  /// The first is for the work outside any back end or kernel test.
  std::shared_ptr<ptx::Session> unclaimed_, latest_;
  unsigned capability_ = 0;
  cudaError_t sticky_error_ = cudaSuccess;
  std::string cause_;
  bool is_refusal_ = false, is_refusal_told_ = false;
};

inline constexpr int kMostThreadsPerMultiprocessor = 2048;
inline constexpr int kMostBlocksPerMultiprocessor = 32;

}  // namespace driftlock::cudart
