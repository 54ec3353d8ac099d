#pragma once

#include "src/base/team.hpp"

#include <algorithm>
#include <cstdint>

namespace driftlock::reference {

/// Calls `body(first, last)` for consecutive batches of at most `batch` indices below `count`.
template <class Body>
void for_each_batch(std::size_t count, std::size_t batch, const Body& body) {
  for_each_index(static_cast<std::uint32_t>((count + batch - 1) / batch),
                 [&](std::size_t i) { body(i * batch, std::min(count, (i + 1) * batch)); });
}

}  // namespace driftlock::reference
