#pragma once

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <cstdint>

namespace driftlock::reference {

/// Calls `body(i)` for each i below `count`, in any order and on any thread.
template <class Body>
void for_each_index(std::uint32_t count, const Body& body) {
  tbb::parallel_for(std::uint32_t{0}, count, body);
}

/// Calls `body(first, last)` for consecutive batches of at most `batch` indices below `count`.
template <class Body>
void for_each_batch(std::size_t count, std::size_t batch, const Body& body) {
  for_each_index(static_cast<std::uint32_t>((count + batch - 1) / batch),
                 [&](std::size_t i) { body(i * batch, std::min(count, (i + 1) * batch)); });
}

}  // namespace driftlock::reference
