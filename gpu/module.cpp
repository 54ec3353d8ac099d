#include <driftlock/gpu/runtime/device_backend.hpp>
#include "gpu/backend.hpp"

// The build gives each module its summary.
DRIFTLOCK_MODULE(.summary = DRIFTLOCK_MODULE_SUMMARY, DRIFTLOCK_MODULE_KIND,
                 .create = driftlock::gpu::make_backend)
