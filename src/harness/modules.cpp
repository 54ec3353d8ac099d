#include <driftlock/harness/modules.hpp>
#include "src/harness/stand_in.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/cards.hpp"
#include "src/base/installation.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <cfenv>
#include <span>

namespace driftlock::harness {
namespace {

namespace fs = std::filesystem;

void* load(const fs::path& path) {
  // A library linked with fast math turns on flush-to-zero as it loads, which would change the
  // reference's results too.
  std::fenv_t environment;
  std::fegetenv(&environment);
  void* library = dlopen(fs::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  std::fesetenv(&environment);
  if (library != nullptr) return library;
  const std::string cause = dlerror();
  if (cause.starts_with("libamdhip64") && !has_amd_card())
    throw BackendAbsent(fmt::format("no HIP GPU or driver was found ({})", cause));
  throw BackendUnavailable(fmt::format("it cannot be loaded ({})", cause));
}

const ModuleDescription* description_in(void* library, const fs::path& path) {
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

/// What the linker has noted to tell this build of a library from every other, in hexadecimal.
std::string build_id_of(void* library) {
  struct Search {
    const link_map* wanted = nullptr;
    std::string id;
  } search;
  dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&search.wanted));
  const auto visit = [](dl_phdr_info* image, std::size_t /*bytes*/, void* data) {
    Search& found = *static_cast<Search*>(data);
    if (image->dlpi_addr != found.wanted->l_addr) return 0;
    for (const ElfW(Phdr) & segment : std::span(image->dlpi_phdr, image->dlpi_phnum)) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      const auto* at = reinterpret_cast<const unsigned char*>(image->dlpi_addr + segment.p_vaddr);
      for (const auto* const end = at + segment.p_memsz; segment.p_type == PT_NOTE && at < end;) {
        const auto* const note = reinterpret_cast<const ElfW(Nhdr)*>(at);
        const unsigned char* const value = at + sizeof *note + round_up(note->n_namesz, 4U);
        if (note->n_type == NT_GNU_BUILD_ID)
          found.id = fmt::format("{:02x}", fmt::join(value, value + note->n_descsz, ""));
        at = value + round_up(note->n_descsz, 4U);
      }
    }
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  return search.id;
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

Module::Module(std::string backend) : name_(std::move(backend)) {
  const fs::path path = module_path(name_);
  if (!fs::is_regular_file(path)) {
    if (is_module_path(name_)) throw InputError(name_ + ": there is no such back-end module");
    throw BackendAbsent(fmt::format("it was not built: there is no {}", path.string()));
  }
  library_ = load(path);
  description_ = description_in(library_, path);
}

SourceLine Module::origin() const {
  std::error_code missing;
  const fs::path source = fs::canonical(description_->source_file, missing);
  return {missing ? description_->source_file : source.string(), description_->source_line};
}

/// cmake/Twins.cmake gives the one that is linked later the build ID of the other.
bool Module::names_as_twin(const Module& other) const {
  const auto* const named = static_cast<const char*>(dlsym(library_, "driftlock_twin"));
  return named != nullptr && named == build_id_of(other.library_);
}

Module Module::twin() const {
  const std::string path = module_path(name_).replace_extension(".checked.so");
  if (!fs::is_regular_file(path))
    throw BackendUnavailable(fmt::format("its checked twin, {}, is missing", path));
  try {
    Module twin(path);
    if (twin.checked() && (names_as_twin(twin) || twin.names_as_twin(*this))) return twin;
  } catch (const std::runtime_error& error) {
    throw BackendUnavailable(fmt::format("its checked twin, {}, is stale: {}", path, error.what()));
  }
  throw BackendUnavailable(fmt::format(
      "its checked twin, {}, is stale: the two were not built together from the same sources",
      path));
}

std::unique_ptr<Backend> Module::create(const ProcessingSettings& processing) const {
  std::unique_ptr<Backend> own = description_->create(processing);
  return in_context(name_, [&] { return around_substages(std::move(own), processing); });
}

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  const auto visit = [](dl_phdr_info* image, std::size_t /*bytes*/, void* data) {
    if (fs::is_regular_file(image->dlpi_name))
      static_cast<std::vector<std::string>*>(data)->emplace_back(image->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(visit, static_cast<void*>(&paths));
  return paths;
}

}  // namespace driftlock::harness
