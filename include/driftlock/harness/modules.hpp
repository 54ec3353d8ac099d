#pragma once

#include <driftlock/core/backend.hpp>

#include <filesystem>

namespace driftlock::harness {

/// Where back ends are looked for by name: lib/driftlock/backends of the installation.
std::filesystem::path backend_folder();

/// The names of the modules in that folder, sorted, without the checked twins.
std::vector<std::string> installed_backends();

bool is_module_path(std::string_view backend);

std::filesystem::path module_path(const std::string& backend);

/// A back end's shared library. It stays loaded, as its products may outlast it.
class Module {
 public:
  /// Takes a name or a path. Throws BackendUnavailable if the module was not built or cannot be
  /// loaded, and InputError if the path is not that of a module.
  explicit Module(std::string backend);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string summary() const { return description_->summary; }
  [[nodiscard]] bool emulated() const { return description_->emulated; }
  [[nodiscard]] bool takes_any_warp_size() const {
    return emulated() && !description_->fixed_warp_size;
  }
  [[nodiscard]] bool checked() const { return description_->checked; }
  /// Where its source declares it.
  [[nodiscard]] SourceLine origin() const;
  /// The module that does the same with hazard checks. Throws BackendUnavailable, with the reason,
  /// if there is none beside this one, or if the two were not built together.
  [[nodiscard]] Module twin() const;
  /// Throws BackendUnavailable if there is no device for it.
  [[nodiscard]] std::unique_ptr<Backend> create(const ProcessingSettings& processing = {}) const;

 private:
  [[nodiscard]] bool names_as_twin(const Module& other) const;

  std::string name_;
  void* library_;
  const ModuleDescription* description_;
};

/// The files of all shared libraries in this process.
std::vector<std::string> loaded_libraries();

}  // namespace driftlock::harness
