#pragma once

#include <driftlock/core/pages.hpp>

namespace driftlock::reference {

struct Sample {
  Cell cell;
  std::uint32_t entry;  ///< Of its page.
  std::uint16_t value;
  std::uint8_t row;
};

/// Appends the samples of one page, or none if it has a fault.
PageFault read_page(const Pages& pages, std::uint32_t entry, const PageClock& clock,
                    std::vector<Sample>& samples);

}  // namespace driftlock::reference
