#pragma once

#include "src/io/raw/page_file.hpp"

namespace driftlock::gen {

/// A sound page of sector 0, so small that a change to any byte is likely to touch a limit.
struct SmallPage {
  int version;
  std::size_t stream;
  std::vector<std::uint8_t> payload;
  int blocks = 0, samples = 0;
  std::size_t last_block = 0;  ///< Where in the payload it starts.
  /// In version 4, what is left of the previous page's last block comes before it.
  std::size_t first_block = 0;
};

/// Inside a property. Its blocks are often empty, and use the first and last rows, pads and cards.
SmallPage draw_small_page(int version);

/// With its headers. In version 4, the last `continued_bytes` go into a second page, where
/// `later_blocks` empty ones follow.
HostArray<std::byte> bytes_of(SmallPage page, std::size_t continued_bytes = 0,
                              int later_blocks = 0);

/// The digits as raw pages of version 2, and how they were rounded.
std::pair<HostArray<std::byte>, io::PagesWritten> pages_of(const Digits& digits);

}  // namespace driftlock::gen
