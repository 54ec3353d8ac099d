#pragma once

#include <driftlock/gpu/runtime/driver.hpp>

#include <map>

namespace driftlock::gpu {

/// A device's queue, with transfers from and to ordinary host memory. Those pass in pieces through
/// two page-locked buffers, so the host copies one piece while the device moves the other.
class Stream : public Driver {
 public:
  explicit Stream(const ProcessingSettings& processing);

  [[nodiscard]] unsigned block_size() const { return block_size_; }

  /// The driver's memory, within `processing.deviceMemory`.
  void* take(std::size_t bytes, const char* name);
  void give_back(void* block, std::size_t bytes) noexcept;

  /// `host` has been read when this returns, but the device may still be copying.
  void upload(void* device, const void* host, std::size_t bytes);
  /// Waits for all earlier work, and for the copy.
  void download(void* host, const void* device, std::size_t bytes);

  // These go around each launch.
  void before_launch();
  void after_launch(const void* kernel);

  /// Of all work so far.
  [[nodiscard]] DeviceCounts counts() const;

 private:
  unsigned block_size_;
  bool is_timed_;
  std::size_t limit_bytes_, used_bytes_ = 0, peak_bytes_ = 0;
  std::uint64_t uploaded_bytes_ = 0, downloaded_bytes_ = 0;
  std::map<std::string, KernelTime> times_;
  std::array<std::byte*, kMarks> staging_{};
  int next_staging_ = 0;
};

}  // namespace driftlock::gpu
