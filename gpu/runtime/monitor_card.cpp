// A real card has no schedule to choose, and tells nothing.

#include "gpu/runtime/monitor.hpp"

namespace driftlock::gpu {

bool Monitor::is_virtual() { return false; }
bool Monitor::is_checked() { return false; }

Monitor::Monitor(const ProcessingSettings& processing) : seed_(processing.schedule_seed) {}
Monitor::~Monitor() = default;

std::shared_ptr<void> Monitor::enter() const { return session_; }
void Monitor::leave(const std::shared_ptr<void>& /*previous*/) {}

std::string Monitor::schedule_text() const { return {}; }
void Monitor::name_buffer(const void* /*block*/, const char* /*name*/) {}
void Monitor::throw_if_refused() {}

std::vector<Hazard> Monitor::hazards() const { return {}; }
DeviceCounts Monitor::device_counts() const { return {}; }

}  // namespace driftlock::gpu
