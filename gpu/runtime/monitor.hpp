#pragma once

#include <driftlock/base/device_counts.hpp>
#include <driftlock/core/stage_settings.hpp>

#include <memory>

namespace driftlock::gpu {

/// What a Driver can ask of its device beyond the vendor's runtime. The same objects run on a card
/// and on the virtual device: a module links monitor_card.cpp or monitor_virtual.cpp with them.
class Monitor {
 public:
  static bool is_virtual();
  static bool is_checked();

  explicit Monitor(const ProcessingSettings& processing);
  ~Monitor();
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;

  /// Between these, the calling thread's work has this monitor's schedule, and counts for it.
  /// `leave` takes what `enter` gave.
  [[nodiscard]] std::shared_ptr<void> enter() const;
  static void leave(const std::shared_ptr<void>& previous);

  /// What a report adds to the device's name.
  [[nodiscard]] std::string schedule_text() const;
  static void name_buffer(const void* block, const char* name);
  /// Throws BackendUnavailable if the device has met something that it cannot run.
  static void throw_if_refused();

  [[nodiscard]] std::vector<Hazard> hazards() const;
  [[nodiscard]] DeviceCounts device_counts() const;

 private:
  [[maybe_unused]] std::uint64_t seed_;  ///< A real card has no use for it.
  std::shared_ptr<void> session_;
};

}  // namespace driftlock::gpu
