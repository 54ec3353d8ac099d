#pragma once

// The rules of CUDA's runtime for memory, streams and events, over an emulated device. Both the
// imitation that `driftlock check` compiles source against, and the stand-in that nvcc's objects
// are linked to, are thin layers on this. It includes the headers of neither.

#include <driftlock/checker/emulator/device.hpp>

#include <map>
#include <thread>

struct CUstream_st;  // NOLINT(readability-identifier-naming): what a cudaStream_t points at.
struct CUevent_st;   // NOLINT(readability-identifier-naming)

namespace driftlock::emulator {

/// The numbers are CUDA's.
enum class Status {
  kInvalidValue = 1,
  kMemoryAllocation = 2,
  kInvalidConfiguration = 9,
  kInvalidPitchValue = 12,
  kInvalidSymbol = 13,
  kInvalidDevice = 101,
  kInvalidResourceHandle = 400,
  kIllegalState = 401,
  kNotReady = 600,
  kLaunchOutOfResources = 701,
  kHostMemoryAlreadyRegistered = 712,
  kHostMemoryNotRegistered = 713,
  kCooperativeLaunchTooLarge = 720,
  kStreamCaptureUnsupported = 900,
};

/// A call that CUDA would refuse.
struct DRIFTLOCK_EMULATOR_API Refusal {
  Status status;
};

/// In the order of cudaMemcpyKind.
enum class Direction { kHostToHost, kHostToDevice, kDeviceToHost, kDeviceToDevice, kAny };

/// The shape of a copy or a fill, in bytes.
struct Rows {
  std::size_t to_pitch, from_pitch, width, height;
};

/// One host thread may use it at a time. Any call may throw Refusal, and DeviceFault once a launch
/// has had a fatal hazard.
class DRIFTLOCK_EMULATOR_API Runtime {
 public:
  /// With `hides_memory`, pointers to global memory lead the host nowhere. The device stands for so
  /// many GPUs, each with its own streams and memory.
  Runtime(const Schedule& schedule, Checks checks, bool hides_memory, unsigned gpus = 1);
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// Reports a call that no correct program makes, and throws Refusal.
  [[noreturn]] void misuse(Status status, const std::string& message);
  /// The same for a call whose failure a correct program may count on. It is only a warning.
  [[noreturn]] void decline(Status status, const std::string& message);

  [[nodiscard]] unsigned gpu_count() const { return gpus_; }
  /// The one that the calling thread has chosen.
  [[nodiscard]] unsigned gpu() const;
  void choose_gpu(int number);
  /// Lets a GPU's kernels reach another's memory, or not. Returns whether that is new.
  bool set_peer_access(unsigned gpu, int peer, bool is_allowed);

  /// For any of the names of a default stream, a handle that only this stream has.
  CUstream_st* unique_handle_of(CUstream_st* stream);
  [[nodiscard]] unsigned gpu_of(CUstream_st* stream);
  [[nodiscard]] bool is_legacy(CUstream_st* stream);
  CUstream_st* create_stream(bool is_blocking);
  void destroy_stream(CUstream_st* stream);
  [[nodiscard]] bool is_blocking(CUstream_st* stream);
  /// The stream's queue, made to wait for all that the default stream's rules put before new work.
  Stream& next_in(CUstream_st* stream);
  /// The same for a launch, whose stream must be the current GPU's.
  Stream& next_for_launch(CUstream_st* stream);
  /// Waits for the current GPU.
  void synchronize() { synchronize(gpu()); }
  /// Waits for the current GPU, and destroys all its allocations, streams and events.
  void reset();
  /// Throws Refusal if the event has not happened yet.
  void query(const Event& event);

  CUevent_st* create_event(bool is_timed);
  void destroy_event(CUevent_st* event);
  /// What was last recorded in it.
  const Event& recorded_in(CUevent_st* event) { return event_of(event).recorded; }
  void record(CUevent_st* event, CUstream_st* stream);
  float milliseconds_between(CUevent_st* start, CUevent_st* end);

  void* allocate(std::size_t bytes, std::string name, Space space);
  /// Global memory that all GPUs reach, but only in the sub-buffers that are marked later.
  void* reserve(std::size_t bytes);
  /// It lies on the stream's GPU.
  void* allocate_in(std::size_t bytes, std::string name, CUstream_st* stream);
  /// Waits for the device first.
  void release(void* block, bool is_pinned);
  void release_in(void* block, CUstream_st* stream);
  [[nodiscard]] Space space_of(const void* address) const;
  /// The allocation, variable or registered range that holds it, by the addresses that the program
  /// knows. It is empty if there is none.
  [[nodiscard]] std::span<std::byte> block_around(const void* address);
  /// The number of the GPU that holds it, which is 0 for the host's memory.
  [[nodiscard]] unsigned gpu_holding(const void* address);
  /// Lets kernels reach the host's own memory.
  void register_memory(void* begin, std::size_t bytes);
  void unregister_memory(const void* begin);
  std::size_t& most_heap_bytes();
  void rename(const void* block, std::string name);
  void mark_sub_buffer(const void* begin, std::size_t bytes, std::string name);
  void release_sub_buffer(const void* begin);

  void copy(void* to, const void* from, Rows rows, Direction direction, CUstream_st* stream);
  void fill(void* to, int byte, Rows rows, CUstream_st* stream);
  /// These are the calls that are not named asynchronous. Even so, the host does not wait for work
  /// that stays on the device, nor for the arrival of an upload from its pageable memory.
  void copy_now(void* to, const void* from, Rows rows, Direction direction);
  void fill_now(void* to, int byte, Rows rows);

  Device device;
  /// Whether a null stream stands for the calling thread's own default stream.
  bool has_per_thread_default = false;

 private:
  struct EventRecord {
    unsigned gpu;
    bool is_timed;
    Event recorded;
  };

  void synchronize(unsigned gpu);
  void synchronize_all();
  EventRecord& event_of(CUevent_st* event);
  CUstream_st& add_stream(unsigned gpu, bool is_blocking);
  CUstream_st& stream_of(CUstream_st* handle);
  void check_direction(const void* address, bool on_device, Direction direction, const char* end);
  void drop_destroyed_streams();

  bool hides_memory_;
  unsigned gpus_;
  std::vector<std::unique_ptr<CUstream_st>> streams_;  // The GPUs' default streams come first.
  std::map<std::pair<std::thread::id, unsigned>, CUstream_st*> per_thread_;
  std::map<CUevent_st*, EventRecord> events_;
  std::map<void*, unsigned> allocations_;  // With the GPU that was current.
  std::uintptr_t handles_made_ = 2;        // CUDA's two default streams have the handles 1 and 2.
};

}  // namespace driftlock::emulator
