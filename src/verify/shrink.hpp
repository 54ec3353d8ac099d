#pragma once

#include <driftlock/core/frame.hpp>

#include <functional>

namespace driftlock::verify {

struct Shrunk {
  /// Only the input: digits, or else clusters.
  Frame frame;
  std::size_t trials = 0;
  /// Whether no single record can go. False if time ran out first.
  bool minimal = false;
};

/// The digits of a frame, or without any its clusters.
std::size_t input_records(const Frame& frame);

/// Drops records for as long as `still_fails` holds, by delta debugging. It is not called on the
/// whole frame. Without the time limit, the result depends on nothing else.
Shrunk shrink(const Frame& frame, const std::function<bool(const Frame&)>& still_fails,
              double seconds);

}  // namespace driftlock::verify
