#include "src/base/installation.hpp"

#include <dlfcn.h>
#include <link.h>

namespace driftlock {
namespace {

std::filesystem::path own_file() {
  Dl_info symbol;
  void* image = nullptr;
  const bool found =
      dladdr1(reinterpret_cast<const void*>(&own_file), &symbol, &image, RTLD_DL_LINKMAP) != 0;
  const char* const library = found ? static_cast<const link_map*>(image)->l_name : "";
  return std::filesystem::canonical(*library != '\0' ? library : "/proc/self/exe");
}

/// The code may be in bin/, in lib/, or in a module further down.
std::filesystem::path find_folder() {
  std::filesystem::path nearest = own_file().parent_path().parent_path();
  std::error_code ignored;
  for (auto folder = nearest; folder.has_relative_path(); folder = folder.parent_path()) {
    if (std::filesystem::is_directory(folder / "lib/driftlock", ignored)) return folder;
  }
  return nearest;
}

}  // namespace

const std::filesystem::path& installation_folder() {
  static const std::filesystem::path folder = find_folder();
  return folder;
}

}  // namespace driftlock
