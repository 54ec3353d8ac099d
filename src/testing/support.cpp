#include "src/testing/support.hpp"

#include "src/base/installation.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

namespace driftlock::test {

namespace fs = std::filesystem;

fs::path source_path(const std::string& relative) {
  return fs::path(DRIFTLOCK_SOURCE_DIR) / relative;
}

fs::path fixture_path(const std::string& relative) {
  const fs::path installed = installation_folder() / "share/driftlock/fixtures";
  return (fs::exists(installed) ? installed : source_path("fixtures")) / relative;
}

fs::path build_path(const std::string& relative) { return installation_folder() / relative; }

std::string read_file(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  EXPECT_TRUE(file) << "cannot read " << path;
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

std::string refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  ADD_FAILURE() << "nothing was refused";
  return {};
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = fs::temp_directory_path() / "driftlock-test-XXXXXX";
  DRIFTLOCK_CHECK(mkdtemp(pattern.data()) != nullptr);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path TemporaryFolder::write(const std::string& name, std::string_view content) const {
  std::ofstream(path_ / name, std::ios::binary) << content;
  return path_ / name;
}

std::vector<std::string> TemporaryFolder::names() const {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_))
    names.push_back(entry.path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace driftlock::test
