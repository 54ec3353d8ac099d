#pragma once

// Steps 3 and 4 of docs/raw-pages.md.

#include <driftlock/core/pages.hpp>

namespace driftlock::reference {

struct Sample {
  Cell cell;
  std::uint32_t entry;  ///< The index of its raw page in `Pages::entries`.
  std::uint16_t value;
  std::uint8_t row;
};

/// Appends the samples of one raw page. If the raw page has a fault, it appends none.
PageFault read_page(const Pages& pages, std::uint32_t entry, const PageClock& clock,
                    std::vector<Sample>& samples);

}  // namespace driftlock::reference
