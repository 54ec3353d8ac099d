#pragma once

#include <driftlock/core/backend.hpp>

namespace driftlock::gpu {

/// The GPU stages on the device of whichever driver the module links.
std::unique_ptr<Backend> make_backend(const ProcessingSettings& processing);

}  // namespace driftlock::gpu
