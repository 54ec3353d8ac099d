#pragma once

#include <string_view>
#include <vector>

namespace driftlock::ptx {

struct Text {
  unsigned target;  ///< 90 for sm_90.
  std::string_view text;
};

/// The uncompressed PTX in one of nvcc's fat binaries, lowest target first. It may have none.
std::vector<Text> texts_in(std::string_view fat_binary);

/// All bytes of the fat binary that starts at `header`, or none if no fat binary starts there.
std::string_view fat_binary_at(const void* header);

}  // namespace driftlock::ptx
