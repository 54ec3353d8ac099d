#pragma once

#include "src/testing/support.hpp"

namespace driftlock::fuzzing {

/// For the parsers that take a path.
inline std::filesystem::path as_file(const std::string& name, std::string_view content) {
  static const test::TemporaryFolder folder;
  // Some file systems write a file to the disk whenever it is truncated.
  std::filesystem::remove(folder / name);
  return folder.write(name, content);
}

}  // namespace driftlock::fuzzing
