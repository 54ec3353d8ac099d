#pragma once

// Pages have no checksum, but their counters and orbits must agree with one another. That shows
// most pages that are lost or wrongly stamped. docs/raw-pages.md has the rules.

#include <driftlock/core/pages.hpp>

namespace driftlock {

/// What a transport header says of its page's place among the others.
struct PageStamp {
  std::uint32_t number;  ///< In the file, from 0.
  std::uint32_t stream, orbit, used_bytes;
  std::uint8_t packet_counter;
  std::uint16_t page_counter;

  [[nodiscard]] bool has_data() const { return used_bytes > kTransportHeaderBytes; }
};

/// Of page `number` of `bytes`. Throws InputError if its headers are unsound.
PageStamp stamp_of(const HostArray<std::byte>& bytes, std::uint32_t number);

/// Throws InputError, naming the page and its stream.
[[noreturn]] void refuse_page(std::uint32_t number, std::uint32_t stream, const std::string& cause);

/// Throws InputError if pages contradict each other. They may come in any order.
void check_sequence(std::vector<PageStamp> stamps);

/// Throws InputError if a sector lacks a stream or its end, as in a file that was cut short.
void check_whole(const Pages& pages);

}  // namespace driftlock
