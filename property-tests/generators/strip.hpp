#pragma once

// Digits by the thousand, for what the small patches cannot reach: full rows, and the seams between
// rows and between blocks.

#include <driftlock/core/detectors/alice.hpp>
#include <driftlock/properties/generators.hpp>

namespace driftlock::gen {

/// A band of ALICE's pads that is filled bin by bin, and moves on to the next global row now and
/// then.
struct Strip {
  std::uint32_t first_row = 0, first_pad = 0, first_bin = 0;
  std::uint32_t pads = kMaxPadsPerRow;  ///< Those beyond a row's end stay empty.
  int filled_percent = 100;
  std::vector<int> row_digits;
  /// Otherwise a row goes on at the cell where the last one stopped, so that digits which are
  /// neighbours in the list look like neighbours on the pads.
  bool restarts = false;
  int seed = 1;
};

/// In their sorted order, each with its own label. It stops early at the last row or bin.
Digits digits_of(const Strip& strip, std::uint32_t time_limit);

}  // namespace driftlock::gen
