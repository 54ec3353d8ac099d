#pragma once

#include <driftlock/core/backend.hpp>
#include <driftlock/gpu/runtime/stream.hpp>

namespace driftlock::gpu {

/// A back end with one stream, on the device of whichever driver its module links.
class DeviceBackend : public Backend {
 public:
  explicit DeviceBackend(const ProcessingSettings& processing)
      : stream_(std::make_shared<Stream>(processing)), while_constructed_(*stream_) {}

  [[nodiscard]] std::string device() const override { return stream_->device_name(); }
  void wait() override { stream().synchronize(); }
  [[nodiscard]] std::vector<Hazard> hazards() const override { return stream_->hazards(); }
  [[nodiscard]] DeviceCounts counts() const override { return stream_->counts(); }

 protected:
  Stream& stream() { return *stream_; }

  /// A product that stays on the device holds on to it.
  std::shared_ptr<Stream> stream_;

 private:
  friend class SelectingBackend;
  std::optional<Driver::Selection> while_constructed_;
};

/// The same back end. Its device is the calling thread's while it is made, runs a stage or is
/// destroyed, and at no other time.
std::unique_ptr<Backend> with_device_selected(std::unique_ptr<DeviceBackend> backend);

template <class Derived>
std::unique_ptr<Backend> create(const ProcessingSettings& processing) {
  return with_device_selected(std::make_unique<Derived>(processing));
}

}  // namespace driftlock::gpu

/// The members of a ModuleDescription that tell which driver the module links.
#define DRIFTLOCK_MODULE_KIND                                              \
  .emulated = ::driftlock::gpu::Driver::kind().is_emulated,                \
  .fixed_warp_size = ::driftlock::gpu::Driver::kind().has_fixed_warp_size, \
  .checked = ::driftlock::gpu::Driver::kind().is_checked

/// Makes a class the back end of the modules that driftlock_add_backend builds.
#define DRIFTLOCK_DEVICE_MODULE(Class, text)                 \
  DRIFTLOCK_MODULE(.summary = (text), DRIFTLOCK_MODULE_KIND, \
                   .create = ::driftlock::gpu::create<Class>)
