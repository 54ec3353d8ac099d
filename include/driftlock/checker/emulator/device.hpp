#pragma once

// An emulated GPU. It runs CUDA source with a fiber for each GPU thread, in an order that a seed
// chooses, and knows nothing about what the kernels compute.

#include <driftlock/base/device_counts.hpp>
#include <driftlock/base/errors.hpp>
#include <driftlock/checker/emulator/program_run.hpp>
#include <driftlock/checker/emulator/space.hpp>
#include <driftlock/checker/emulator/types.hpp>

#include <functional>
#include <memory>
#include <span>

namespace driftlock::emulator {

struct Schedule {
  std::uint64_t seed = 1;
  unsigned warp_size = 32;  ///< 32 or 64.
  /// More become resident only while all of these wait for one another.
  unsigned resident_blocks = 4;
  /// A launch in which no thread finishes for this many basic blocks counts as endless.
  std::uint64_t max_steps = 2'000'000'000;
  /// Whether the accesses of instrumented kernels are counted.
  bool counted = false;
  /// Whether the device has AMD's rules: a warp's lanes run in lockstep, and none may be missing
  /// from a mask.
  bool is_amd = false;
};

/// The byte that fills fresh memory.
constexpr int poison_of(const Schedule& schedule) { return poison_of_seed(schedule.seed); }

/// How the kernels were built.
enum class Checks {
  kNone,     ///< Without instrumentation. Only faults are found.
  kModule,   ///< Instrumented, and perhaps optimised.
  kProgram,  ///< By `driftlock check`: unoptimised, and with device variables marked by alignment.
  kExecutable,  ///< By nvcc, for a program that `driftlock check` runs.
};

inline constexpr std::size_t kDefaultSharedBytes = std::size_t{48} << 10;

/// The shared memory that a block may ask for on a card of this compute capability: 90 for sm_90.
constexpr std::size_t most_shared_bytes_of(unsigned capability) {
  const bool is_small = capability == 86 || capability == 89 || capability >= 120;
  const std::size_t kilobytes = capability < 70    ? 48
                                : capability == 75 ? 64
                                : capability < 80  ? 96
                                : is_small         ? 99
                                : capability < 90  ? 163
                                                   : 227;
  return kilobytes << 10;
}

/// The most threads that a block may have if each takes so many registers. Each quarter of a
/// multiprocessor has 16,384, and gives them to whole warps, eight for each lane at a time.
constexpr unsigned most_threads_with(unsigned registers) {
  return registers <= 64 ? 1024 : 16384 / ((registers + 7) / 8 * 8 * 32) * 4 * 32;
}

/// What a launch asks for, and what its kernel may have.
struct LaunchSizes {
  Extent grid, block;
  std::size_t shared_bytes = 0;
  std::size_t most_shared_bytes = kDefaultSharedBytes;
  unsigned most_threads = 1024;
  unsigned registers = 0;  ///< Of a thread, if they are known.
};

/// Of a kernel that the host's compiler has built.
struct Launch {
  Extent grid, block;
  Closure closure;  ///< The stream takes it over.
  /// Where `extern __shared__` arrays lie. DRIFTLOCK_VARIABLE_ALIGNMENT bytes on each side are
  /// free.
  std::span<std::byte> dynamic_shared;
  std::size_t most_shared_bytes = kDefaultSharedBytes;
  /// The function whose name the counts go under.
  const void* kernel = nullptr;
};

/// The work that a stream had been given when this was recorded. Null stands for none.
using Event = std::shared_ptr<struct EventState>;

struct Machine;

/// Several host threads may share one. The checks take them all for a single host.
///
/// A launch that cannot go on is among the hazards, and the device does no more work after it. Each
/// call that would run any then throws DeviceFault.
class DRIFTLOCK_EMULATOR_API Device {
 public:
  explicit Device(const Schedule& schedule, Checks checks = Checks::kNone);
  ~Device();
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  /// Fresh memory is filled with a pattern that depends on the seed, never with zeros. It lasts
  /// until it is released, or as long as the device. Throws std::bad_alloc.
  [[nodiscard]] void* allocate(std::size_t bytes, std::string name, Space space = Space::kGlobal);
  /// Frees at once. Reports it and returns false if `block` is no live allocation.
  bool release(const void* block);
  [[nodiscard]] Space space_of(const void* address) const;
  void rename(const void* block, std::string name);

  /// Gives a piece of a pool bounds and a name of its own, in place of any pieces that it overlaps.
  /// Returns false if it lies in no allocation.
  bool carve(const void* begin, std::size_t bytes, std::string name);
  bool release_carved(const void* begin);

  // These run queued work, and throw DeviceFault.
  /// The host waits for the event.
  void wait(const Event& event);
  /// Whether the event has happened. If not, it will have by the next call.
  bool query(const Event& event);
  void synchronize();
  /// Waits for the events in an order that the seed chooses.
  void wait_for_all(std::vector<Event> events);
  /// The time that the work between two events took here, if the host can count on both. For a
  /// program, whose output should repeat, each operation takes a millisecond.
  std::optional<double> seconds_between(const Event& start, const Event& end);
  /// The kind of the hazard that has ended the device's work, if one has.
  [[nodiscard]] std::optional<HazardKind> fatal_hazard() const;

  /// Adds a hazard at the caller's line.
  void report(HazardKind kind, const char* action, const std::string& message,
              Severity severity = Severity::kFault);
  [[nodiscard]] std::vector<Hazard> hazards() const;
  /// Of the launches that have run and of the host's calls, if the schedule is counted.
  [[nodiscard]] DeviceCounts counts() const;
  /// What a program has copied to the host so far, as ProgramReport has it.
  [[nodiscard]] std::vector<Fetch> fetches() const;
  /// From the symbols of the file that holds it.
  [[nodiscard]] static std::string name_of(const void* kernel);
  /// `listener` is called whenever there is a new hazard.
  void on_new_hazard(std::function<void()> listener);

  /// For the engines that run on it.
  Machine& machine() { return *machine_; }

 private:
  std::unique_ptr<Machine> machine_;
};

/// An in-order queue. Work is put off until something waits for it or the seed lets it start, so a
/// missing wait shows. Any call may therefore run earlier work, and throw its DeviceFault. What is
/// still queued when the stream goes is dropped.
class DRIFTLOCK_EMULATOR_API Stream {
 public:
  /// `gpu` is the number of its GPU, where the device stands for several.
  explicit Stream(Device& device, unsigned gpu = 0);
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  // These report it and return false if a GPU would refuse the launch's sizes.
  /// `run` does the launch when its turn comes, and gives what the kernel printed.
  bool launch(const LaunchSizes& sizes, std::function<std::string()> run);
  bool launch(const Launch& launch);

  /// Copies the arguments, as a launch on a GPU does. Throws DeviceFault if the launch is refused.
  template <class... Parameters>
  void launch(void (*kernel)(Parameters...), Extent grid, Extent block,
              std::type_identity_t<Parameters>... arguments) {
    Launch work{grid, block, make_closure([=] { kernel(arguments...); })};
    work.kernel = reinterpret_cast<const void*>(kernel);
    if (launch(work)) return;
    throw DeviceFault("invalid-launch: " + refusal_of({grid, block}));
  }

  // These report it and return false if a range is not within its buffer. As on a GPU, the host's
  // own memory is read before the call returns.
  bool copy(void* to, const void* from, std::size_t bytes);
  bool fill(void* to, int byte, std::size_t bytes);

  /// An allocation may be used only by work that follows this point of the stream.
  void provide(const void* block);
  /// Frees when its turn comes. It runs no work, so it does not throw.
  void release(const void* block);
  /// Host code that stands in for a kernel, and reads and writes these ranges.
  void call(const std::vector<std::span<std::byte>>& ranges, std::function<void()> work);
  /// Host code that runs in stream order, unchecked, and on a thread of its own. It starts as soon
  /// as it can, since the host may be waiting for it.
  void call(std::function<void()> work);

  [[nodiscard]] Event record();
  void wait(const Event& event);
  void synchronize() { device_.wait(record()); }
  /// Whether the host has waited for all of its work.
  [[nodiscard]] bool is_known_to_be_done() const;

 private:
  [[nodiscard]] std::string refusal_of(const LaunchSizes& sizes) const;

  Device& device_;
  Machine& machine_;
  std::uint32_t id_;
  unsigned gpu_;
};

}  // namespace driftlock::emulator
