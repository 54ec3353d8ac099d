#include <driftlock/gpu/backend.hpp>

// The build sets both macros for each module.
DRIFTLOCK_MODULE(.summary = DRIFTLOCK_MODULE_SUMMARY, .emulated = DRIFTLOCK_MODULE_EMULATED,
                 .create = driftlock::gpu::make_backend)
