#pragma once

#include <cstddef>
#include <functional>

namespace driftlock::bench {

/// The most bytes that `work` holds at once, from `operator new` and `allocate_host_bytes` in any
/// module. It counts what was asked for, so on one thread it repeats exactly, as resident memory
/// does not. Linking it replaces the program's `operator new`.
std::size_t peak_heap_bytes(const std::function<void()>& work);

}  // namespace driftlock::bench
