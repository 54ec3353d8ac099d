#pragma once

// The stand-in for CUDA's runtime. It is compiled against the toolkit's own headers, and linked
// into a module or a program in place of libcudart_static.a. Like that library, each copy has a
// state of its own. `driftlock check` also preloads one into programs that use the shared runtime.

#include "src/checker/cudart/graphs.hpp"
#include "src/checker/ptx/virtual_device.hpp"
#include "src/checker/runtime/host_turn.hpp"
#include "src/checker/runtime/supervision.hpp"

#include <atomic>
#include <list>
#include <mutex>

namespace driftlock::cudart {

/// A value that is never destroyed, as a program's static destructors may still call the runtime.
template <class T>
union Lasting {
  Lasting() : value() {}
  ~Lasting() {}  // NOLINT(modernize-use-equals-default): that would delete it.
  T value;
};

using emulator::Refusal;
using emulator::Status;

/// What the device looks for. It is all that a checked twin and the preloaded copy have of their
/// own.
emulator::Checks checks();

/// Whether the calling thread is within one of the calls for per-thread default streams.
bool& is_in_per_thread_call();

/// What nvcc has made of one source file, or of all that it has linked together.
struct Binary {
  std::vector<const void*> fat_binaries;
  std::map<unsigned, ptx::Module*> modules;  ///< By GPU, once they are needed.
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
    if (emulator::in_callback()) return state.refuse_in_callback();
    std::optional<emulator::HostTurn> turn;
    if (state.request_) turn.emplace(state.request_->seed);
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
    if (error == cudaSuccess) return error;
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

  /// Queues work in a stream, or adds it to the graph that the stream is being captured into.
  void submit(cudaStream_t stream, cudaGraphNodeType type, const Work& work);
  /// The work of a launch. It holds a copy of the arguments.
  Work work_of_launch(const void* function, const cudaLaunchConfig_t& given, void** arguments,
                      bool is_cooperative);
  void note_launch();

  /// On the current GPU.
  ptx::Module& module_of(Binary& binary);
  /// These take the address by which the host's code knows them.
  Entry& kernel_entry(const void* function);
  ptx::Kernel& kernel(const void* function);
  std::span<std::byte> variable(const void* symbol);
  /// 90 for sm_90. The device is a card that the program has PTX for.
  unsigned capability();
  [[nodiscard]] unsigned gpu_count() const { return request_ ? request_->devices : 1; }
  void require_gpu(int number) const;
  /// This is in properties.cpp.
  int attribute(cudaDeviceAttr wanted, int gpu);

  std::list<Binary> binaries;
  std::map<const void*, Entry> kernels, variables;
  Graphs graphs;

 private:
  State();
  static State& instance();
  static void report_at_exit();
  cudaError_t error_for_exception();
  cudaError_t refuse_in_callback();
  ptx::Module& module_on(Binary& binary, unsigned gpu);

  std::recursive_mutex mutex_;
  /// These two exist only in the preloaded copy.
  std::optional<ProgramRequest> request_;
  std::optional<emulator::Supervision> supervision_;
  std::atomic<bool> has_call_in_callback_ = false;
  std::optional<ptx::VirtualDevice> device_;
  /// The first is for the work outside any back end or kernel test.
  std::shared_ptr<ptx::Session> unclaimed_, latest_;
  unsigned capability_ = 0;
  cudaError_t sticky_error_ = cudaSuccess;
  std::string cause_;
  bool is_refusal_ = false, is_refusal_told_ = false;
};

inline constexpr std::size_t kMemoryBytes = std::size_t{16} << 30;

/// The work of the calls that may be captured. These are in memory_api.cpp.
Work work_of_copy(void* to, const void* from, emulator::Rows rows, cudaMemcpyKind kind);
Work work_of_copy(const cudaMemcpy3DParms& copy);
/// `rows.width` counts elements, each of which gets the low `element_bytes` of `value`.
Work work_of_fill(void* to, unsigned value, unsigned element_bytes, emulator::Rows rows);

/// For a call that changes only how fast a GPU is.
inline cudaError_t take_hint() {
  return State::call([](State& /*state*/) {});
}

}  // namespace driftlock::cudart
