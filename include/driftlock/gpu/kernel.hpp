#pragma once

// What a user's .cu file includes, for the emulator, CUDA and HIP alike. docs/backends.md is the
// manual.

#include <driftlock/gpu/primitives/primitives.hpp>
#include <driftlock/gpu/runtime/device_backend.hpp>
#include <driftlock/gpu/runtime/launch.hpp>

#ifdef DRIFTLOCK_EMULATED
#include <driftlock/checker/compat/bit_intrinsics.hpp>
#include <driftlock/checker/compat/math_intrinsics.hpp>
#include <driftlock/checker/compat/vector_types.hpp>
#endif
