#pragma once

// What `verify` runs on: the user's frame, or else the standard frames, which between them vary
// every condition, every input format and every setting.

#include <driftlock/core/frame.hpp>
#include <driftlock/verify/verify.hpp>

namespace driftlock::verify {

struct FrameToVerify {
  /// As --only takes it. Empty for the user's own frame.
  std::string name;
  std::string description;
  std::function<Frame()> make;
  Stage last_stage = Stage::kDecompression;
  bool is_large = false;
  /// Whether it is a standard frame that is only for back ends that take any detector.
  bool is_of_other_detector = false;
};

/// The options must outlast them.
std::vector<FrameToVerify> frames_to_verify(const Request& request);

/// How the options make the frames fewer or less varied than the standard ones.
std::vector<std::string> restrictions_of(const Request& request);

/// Those of the one frame that the options describe.
Settings verified_settings(const Request& request);

/// Turns off the next feature that a cluster finder may decline, unless the user has asked for it.
/// Returns the setting, or nothing if none is left. A program is run only once on each frame, so
/// for that there is none.
std::optional<std::string> drop_a_feature(Frame& frame, const Request& request);

}  // namespace driftlock::verify
