#include "src/base/cards.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace driftlock {
namespace {

namespace fs = std::filesystem;

std::string first_word_of(const fs::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

bool has_nvidia_display_controller() {
  std::error_code missing;
  return std::ranges::any_of(fs::directory_iterator("/sys/bus/pci/devices", missing),
                             [](const fs::directory_entry& device) {
                               return first_word_of(device.path() / "vendor") == "0x10de" &&
                                      first_word_of(device.path() / "class").starts_with("0x03");
                             });
}

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

}  // namespace

bool has_nvidia_card(bool says_no_device) {
  if (says_no_device && is_set("CUDA_VISIBLE_DEVICES")) return false;
  if (fs::exists("/dev/nvidia0")) return true;
  // A container sees its host's bus, but gets the driver's library only if it gets a card too.
  void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  return driver != nullptr && (!says_no_device || has_nvidia_display_controller());
}

bool has_amd_card() {
  return fs::exists("/dev/kfd") && !is_set("ROCR_VISIBLE_DEVICES") &&
         !is_set("HIP_VISIBLE_DEVICES");
}

}  // namespace driftlock
