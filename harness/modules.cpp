#include <driftlock/harness/modules.hpp>

#include <driftlock/core/errors.hpp>
#include <driftlock/core/installation.hpp>

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cfenv>

namespace driftlock::harness {
namespace {

namespace fs = std::filesystem;

const ModuleDescription* load(const fs::path& path) {
  // A library linked with fast math turns on flush-to-zero as it loads, which would change the
  // reference's results too.
  std::fenv_t environment;
  std::fegetenv(&environment);
  void* library = dlopen(fs::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  std::fesetenv(&environment);
  if (library == nullptr)
    throw BackendUnavailable(fmt::format("it cannot be loaded ({})", dlerror()));

  using EntryPoint = const ModuleDescription* (*)();
  const auto entry_point = reinterpret_cast<EntryPoint>(dlsym(library, kModuleEntryPoint));
  if (entry_point == nullptr) {
    throw InputError(
        fmt::format("{} is not a back end: it has no {}()", path.string(), kModuleEntryPoint));
  }
  const ModuleDescription* description = entry_point();
  if (description->interface_version != kModuleInterfaceVersion) {
    throw BackendUnavailable(
        fmt::format("it has version {} of the module interface, and this driftlock {}; rebuild it",
                    description->interface_version, kModuleInterfaceVersion));
  }
  if (description->settings_bytes != sizeof(Settings))
    throw BackendUnavailable("it was built for a driftlock with other settings; rebuild it");
  return description;
}

}  // namespace

fs::path backend_folder() { return installation_folder() / "lib/driftlock/backends"; }

std::vector<std::string> installed_backends() {
  std::vector<std::string> names;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(backend_folder(), missing)) {
    const fs::path name = entry.path().stem();
    if (entry.path().extension() == ".so" && name.extension() != ".checked") names.push_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

bool is_module_path(std::string_view backend) {
  return backend.find('/') != std::string_view::npos || backend.ends_with(".so");
}

fs::path module_path(const std::string& backend) {
  return is_module_path(backend) ? fs::path(backend) : backend_folder() / (backend + ".so");
}

std::optional<std::string> checked_twin(const std::string& backend) {
  const fs::path twin = module_path(backend).replace_extension(".checked.so");
  return fs::is_regular_file(twin) ? std::optional(twin.string()) : std::nullopt;
}

Module::Module(std::string backend) : name_(std::move(backend)) {
  const fs::path path = module_path(name_);
  if (!fs::is_regular_file(path)) {
    if (is_module_path(name_)) throw InputError(name_ + ": there is no such back-end module");
    throw BackendUnavailable(fmt::format("it was not built: there is no {}", path.string()));
  }
  description_ = load(path);
}

std::unique_ptr<Backend> Module::create(const ProcessingSettings& processing) const {
  return description_->create(processing);
}

}  // namespace driftlock::harness
