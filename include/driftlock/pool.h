#pragma once

// Tells `driftlock check` how a program divides one allocation among many buffers. Unless
// __DRIFTLOCK__ is defined these do nothing, so a project can keep a copy of this file.

#include <stddef.h>

#ifdef __DRIFTLOCK__

/// What a pool must leave unused after each sub-buffer, so that an overrun does not land in the
/// next.
#define DRIFTLOCK_POOL_GAP 256

// These exist only while `driftlock check` runs the program.
__attribute__((weak, visibility("default"))) void driftlock_on_mark(const void* begin, size_t bytes,
                                                                    const char* name);
__attribute__((weak, visibility("default"))) void driftlock_on_release(const void* begin);

/// From now on, kernels may touch the pool only within its sub-buffers.
inline void driftlock_mark_sub_buffer(const void* begin, size_t bytes, const char* name) {
  if (driftlock_on_mark != nullptr) driftlock_on_mark(begin, bytes, name);
}
inline void driftlock_release_sub_buffer(const void* begin) {
  if (driftlock_on_release != nullptr) driftlock_on_release(begin);
}

#else

#define DRIFTLOCK_POOL_GAP 0
inline void driftlock_mark_sub_buffer(const void*, size_t, const char*) {}
inline void driftlock_release_sub_buffer(const void*) {}

#endif
