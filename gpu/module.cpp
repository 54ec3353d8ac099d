#include <driftlock/gpu/backend.hpp>

// The build sets the macros for each module.
DRIFTLOCK_MODULE(.summary = DRIFTLOCK_MODULE_SUMMARY, .emulated = DRIFTLOCK_MODULE_EMULATED,
                 .checked = DRIFTLOCK_MODULE_CHECKED, .create = driftlock::gpu::make_backend)
