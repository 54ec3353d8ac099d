#pragma once

// A GPU that runs PTX on the CPU. Its memory, streams, checker and counters are the emulator's. It
// knows nothing about what the kernels compute.

#include "src/checker/emulator/runtime.hpp"

#include <string_view>

namespace driftlock::emulator {
struct Buffer;
}

namespace driftlock::ptx {

inline constexpr unsigned kMultiprocessors = 4;
inline constexpr std::size_t kMostSharedBytes = std::size_t{227} << 10;

class Module;
struct Kernel;
/// A stretch of work with a schedule, hazards and counts of its own.
struct Session;

struct KernelFacts {
  std::size_t shared_bytes, local_bytes;
  unsigned most_threads;
  unsigned target;  ///< Of its PTX: 90 for sm_90.
  bool waits_for_previous_kernel;
};

struct Configuration {
  emulator::Extent grid, block;
  std::size_t shared_bytes = 0;
  /// What the kernel has been allowed, with its own shared variables.
  std::size_t most_shared_bytes = emulator::kDefaultSharedBytes;
  CUstream_st* stream = nullptr;
  bool is_cooperative = false;
};

/// Whatever it cannot run, it refuses with BackendUnavailable, which names the cause. As on a GPU,
/// the host cannot follow a pointer to its global memory.
class DRIFTLOCK_EMULATOR_API VirtualDevice : public emulator::Runtime {
 public:
  explicit VirtualDevice(bool is_checked);
  ~VirtualDevice();
  VirtualDevice(const VirtualDevice&) = delete;
  VirtualDevice& operator=(const VirtualDevice&) = delete;

  /// The highest target for which a fat binary has PTX, or zero.
  static unsigned target_of(const void* fat_binary);
  /// Reads a text and decodes all of its kernels, only to see that none is refused.
  static void check_text(std::string_view text);
  /// Findings leave out the lines of files in this folder, as they do those of system headers.
  static void add_library_folder(std::string folder);

  /// The text or the fat binary must last as long as the device, and so does the module.
  Module& load(std::string_view text);
  Module& load_fat_binary(const void* fat_binary);
  /// These take names as the PTX has them. A kernel is decoded the first time.
  static Kernel& kernel_of(Module& module, std::string_view name);
  static std::span<std::byte> variable_of(Module& module, std::string_view name);
  static KernelFacts facts_of(const Kernel& kernel);

  /// `arguments` points at a pointer to each of the kernel's arguments. Throws emulator::Refusal.
  void launch(Kernel& kernel, const Configuration& configuration, const void* const* arguments);

  /// Lets kernels reach the host's own memory. These return false for a wrong range.
  bool register_memory(void* begin, std::size_t bytes);
  bool unregister_memory(const void* begin);
  [[nodiscard]] bool is_registered(const void* address) const;

  std::shared_ptr<Session> open_session(const emulator::Schedule& schedule);
  /// Later calls, and the work that they queue, belong to this session.
  void enter(std::shared_ptr<Session> session);
  /// These first run all queued work, without the host's knowing.
  std::vector<Hazard> hazards_of(const Session& session);
  DeviceCounts counts_of(const Session& session);

 private:
  void run_ahead();

  std::vector<std::unique_ptr<Module>> modules_;
  std::map<std::uint64_t, std::unique_ptr<emulator::Buffer>> registered_;
  std::shared_ptr<Session> session_;
};

}  // namespace driftlock::ptx
