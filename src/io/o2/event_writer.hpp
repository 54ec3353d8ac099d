#pragma once

#include "src/io/o2/dump.hpp"

namespace driftlock::io::o2 {

struct EventWritten {
  /// Of any digit, or sample of a page, or else cluster.
  std::uint32_t last_time_bin = 0;
  /// Charges that are no multiple of a quarter count.
  std::size_t fine_charges = 0;
};

/// Writes the content of `event.N.dump`. Throws InputError for a bad digit or cluster.
EventWritten write_event(const Frame& frame, const DumpOptions& options, std::ostream& out);

}  // namespace driftlock::io::o2
