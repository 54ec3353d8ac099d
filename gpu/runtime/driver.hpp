#pragma once

#include <driftlock/core/device_counts.hpp>
#include <driftlock/core/settings.hpp>

#include <cstddef>
#include <memory>
#include <string>

namespace driftlock::gpu {

/// One device and one in-order queue on it. A module links one implementation: driver_vendor.cu for
/// CUDA and HIP, or driver_emulated.cpp. Failures throw DeviceFault.
class Driver {
 public:
  static constexpr int kMarks = 2;

  /// Throws BackendUnavailable, with the reason, if there is no usable device.
  explicit Driver(const ProcessingSettings& processing);
  ~Driver();
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  [[nodiscard]] std::string device_name() const;
  /// The vendor's stream, or the emulator's.
  [[nodiscard]] void* native_stream() const;
  /// Makes this the calling thread's device.
  void activate() const;

  /// Device memory, allocated and released in queue order. Throws OutOfDeviceMemory.
  void* allocate(std::size_t bytes, const char* name);
  void release(void* block) noexcept;
  /// The size of the pieces in which data should cross to and from this device.
  static std::size_t transfer_bytes();
  /// Page-locked host memory, which lasts as long as the driver.
  void* allocate_pinned(std::size_t bytes);

  // These only enqueue their work.
  void fill(void* device, int byte, std::size_t bytes);
  void copy_to_device(void* device, const void* pinned, std::size_t bytes);
  void copy_to_host(void* pinned, const void* device, std::size_t bytes);
  void set_mark(int mark);

  /// Waits for the work before the mark; for nothing, if it was never set.
  void wait_for_mark(int mark);
  void synchronize();
  /// Throws if the device refused the last launch.
  void check_launch();
  void start_clock();
  /// Waits for the work that was queued since `start_clock`, and gives the seconds that it took.
  double stop_clock();
  [[nodiscard]] std::string name_of(const void* kernel) const;
  /// Only the checked emulator finds any.
  [[nodiscard]] std::vector<Hazard> hazards() const;
  /// Only the checked emulator counts, with `processing.countKernels`.
  [[nodiscard]] std::vector<KernelCounts> kernel_counts() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace driftlock::gpu
