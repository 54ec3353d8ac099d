#pragma once

// The rules of CUDA's runtime for memory, streams and events, over an emulated device. Both the
// imitation that `driftlock check` compiles source against, and the stand-in that nvcc's objects
// are linked to, are thin layers on this. It includes the headers of neither.

#include <driftlock/checker/emulator/device.hpp>

#include <map>
#include <set>
#include <thread>

struct CUstream_st;  // NOLINT(readability-identifier-naming): what a cudaStream_t points at.
struct CUevent_st;   // NOLINT(readability-identifier-naming)

namespace driftlock::emulator {

/// The numbers are CUDA's.
enum class Status {
  kInvalidValue = 1,
  kMemoryAllocation = 2,
  kInvalidConfiguration = 9,
  kInvalidDevice = 101,
  kInvalidResourceHandle = 400,
  kNotReady = 600,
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
  /// With `hides_memory`, pointers to global memory lead the host nowhere.
  Runtime(const Schedule& schedule, Checks checks, bool hides_memory);
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// Reports a call that no correct program makes, and throws Refusal.
  [[noreturn]] void misuse(Status status, const std::string& message);

  CUstream_st* create_stream(bool is_blocking);
  void destroy_stream(CUstream_st* stream);
  [[nodiscard]] bool is_blocking(CUstream_st* stream);
  /// The stream's queue, made to wait for all that the default stream's rules put before new work.
  Stream& next_in(CUstream_st* stream);
  void synchronize();
  /// Waits for the device, and destroys all its allocations, streams and events.
  void reset();
  /// Throws Refusal if the event has not happened yet.
  void query(const Event& event);

  CUevent_st* create_event();
  void destroy_event(CUevent_st* event);
  /// What was last recorded in it.
  Event& recorded_in(CUevent_st* event);

  void* allocate(std::size_t bytes, std::string name, Space space);
  /// Waits for the device first.
  void release(void* block, bool is_pinned);
  void release_in(void* block, CUstream_st* stream);
  [[nodiscard]] Space space_of(const void* address) const;
  void rename(const void* block, std::string name);
  void mark_sub_buffer(const void* begin, std::size_t bytes, std::string name);
  void release_sub_buffer(const void* begin);

  void copy(void* to, const void* from, Rows rows, Direction direction, CUstream_st* stream);
  void fill(void* to, int byte, Rows rows, CUstream_st* stream);
  /// After a copy or a fill that is not asynchronous. The host does not wait for work that stays
  /// on the device.
  void wait_if_host_is_involved(const void* a, const void* b, CUstream_st* stream = nullptr);

  Device device;

 private:
  CUstream_st& stream_of(CUstream_st* handle);
  void check_direction(const void* address, bool on_device, Direction direction, const char* end);
  void drop_destroyed_streams();

  bool hides_memory_;
  std::vector<std::unique_ptr<CUstream_st>> streams_;  // The first is the default stream.
  std::map<std::thread::id, CUstream_st*> per_thread_;
  std::map<CUevent_st*, Event> events_;
  std::set<void*> allocations_;
  std::uintptr_t handles_made_ = 2;  // CUDA's two default streams have the handles 1 and 2.
};

}  // namespace driftlock::emulator
