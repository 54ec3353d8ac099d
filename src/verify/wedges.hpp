#pragma once

// A frame that is too large to verify at once is cut into wedges: a few neighbouring sectors and
// those that face them, over the whole time. Each wedge shares a sector with the next, so that
// tracks cross every border in one of them.

#include <driftlock/core/frame.hpp>

namespace driftlock::verify {

/// The sectors of side A from `first` to before `end`, and those of side C that face them. The
/// last wedge goes round into sector 0.
struct Wedge {
  /// The defaults hold every sector.
  std::uint32_t first = 0, end = 1, sectors_per_side = 1;

  [[nodiscard]] bool holds(std::uint32_t sector) const {
    return (sector + sectors_per_side - first) % sectors_per_side < end - first;
  }
  /// Such as "sectors 0-3 and 18-21".
  [[nodiscard]] std::string name() const;
};

/// Each has about `processing.sliceDigits` digits at most, or is one sector wide, without the
/// sector that it shares with the next.
std::vector<Wedge> wedges_of(const Frame& frame);

/// The frame's conditions, with those of its pages or digits that lie in the wedge.
Frame frame_of(const Frame& frame, Wedge wedge);

}  // namespace driftlock::verify
