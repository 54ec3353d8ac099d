#pragma once

#include <driftlock/core/backend.hpp>
#include <driftlock/gpu/runtime/stream.hpp>

namespace driftlock::gpu {

/// A back end with one stream, on the device of whichever driver its module links.
class DeviceBackend : public Backend {
 public:
  explicit DeviceBackend(const ProcessingSettings& processing)
      : stream_(std::make_shared<Stream>(processing)) {}

  [[nodiscard]] std::string device() const override { return stream_->device_name(); }
  void wait() override { stream().synchronize(); }
  [[nodiscard]] std::vector<Hazard> hazards() const override { return stream_->hazards(); }
  [[nodiscard]] DeviceCounts counts() const override { return stream_->counts(); }

 protected:
  /// It also makes its device the calling thread's.
  Stream& stream() {
    stream_->activate();
    return *stream_;
  }

  /// A product that stays on the device holds on to it.
  std::shared_ptr<Stream> stream_;
};

template <class Derived>
std::unique_ptr<Backend> create(const ProcessingSettings& processing) {
  return std::make_unique<Derived>(processing);
}

}  // namespace driftlock::gpu

#if defined(DRIFTLOCK_CHECKED)
#define DRIFTLOCK_MODULE_KIND .emulated = true, .checked = true
#elif defined(DRIFTLOCK_EMULATED)
#define DRIFTLOCK_MODULE_KIND .emulated = true
#else
#define DRIFTLOCK_MODULE_KIND .emulated = false
#endif

/// Makes a class the back end of the modules that driftlock_add_backend builds.
#define DRIFTLOCK_DEVICE_MODULE(Class, text)                 \
  DRIFTLOCK_MODULE(.summary = (text), DRIFTLOCK_MODULE_KIND, \
                   .create = ::driftlock::gpu::create<Class>)
