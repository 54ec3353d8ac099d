#pragma once

#include <cstddef>
#include <span>

namespace driftlock::emulator {

/// The calling thread's copy of the thread-local storage of the module that contains `code`. All of
/// that module's `__shared__` variables lie in it.
std::span<std::byte> shared_memory_of(const void* code);

}  // namespace driftlock::emulator
