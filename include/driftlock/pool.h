#pragma once

// Tells `driftlock check` how a program divides one allocation among many buffers. Under any other
// compiler these do nothing, so a project can keep a copy of this file.

#include <stddef.h>

#ifdef __DRIFTLOCK__

/// What a pool must leave unused after each sub-buffer, so that an overrun does not land in the
/// next.
#define DRIFTLOCK_POOL_GAP 256

/// From now on, kernels may touch the pool only within its sub-buffers.
void driftlock_mark_sub_buffer(const void* begin, size_t bytes, const char* name);
void driftlock_release_sub_buffer(const void* begin);

#else

#define DRIFTLOCK_POOL_GAP 0
inline void driftlock_mark_sub_buffer(const void*, size_t, const char*) {}
inline void driftlock_release_sub_buffer(const void*) {}

#endif
