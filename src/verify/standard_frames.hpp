#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace driftlock::verify {

/// Where the stored raw pages are made to start.
inline constexpr std::uint32_t kFirstOrbitOfPages = 1000;

/// One of the frames that `verify` runs by default.
struct StandardFrame {
  std::string name;
  /// Without one, the frame is a stored file of raw pages, which is only unpacked.
  std::string preset;
  std::string overrides;
  /// Unless it is 0, the frame comes as raw pages of this version.
  int page_version = 0;
  /// Such a frame would take too long with hazard checks.
  bool is_large = false;
};

const std::vector<StandardFrame>& standard_frames();

}  // namespace driftlock::verify
