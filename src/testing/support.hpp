#pragma once

// What the tests of every library need.

#include <driftlock/base/errors.hpp>

#include <gmock/gmock.h>

#include <filesystem>
#include <functional>

namespace driftlock::test {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::filesystem::path source_path(const std::string& relative);
/// In fixtures/, of which an installation or a bundle has a copy of its own.
std::filesystem::path fixture_path(const std::string& relative);
/// In the build tree, of which the test program's folder is bin/.
std::filesystem::path build_path(const std::string& relative);

std::string read_file(const std::filesystem::path& path);

/// The message of the InputError that `action` throws. Fails the test if it throws none.
std::string refusal(const std::function<void()>& action);

/// A fresh folder that goes away with all its contents.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
  std::filesystem::path write(const std::string& name, std::string_view content) const;
  /// Sorted, hidden ones included.
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  std::filesystem::path path_;
};

}  // namespace driftlock::test
