// The calls by which a program asks for the address of another. NVIDIA's static runtime, of which
// its binary libraries have a copy, also asks for tables that only the real driver has. That is how
// such a program is known, even if it is the child of the one that `driftlock check` has started.

#include "src/checker/preload/driver.hpp"

#include <dlfcn.h>

#include <filesystem>

using namespace driftlock::cudart;

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,modernize-avoid-c-arrays):
// the linker's names.
extern "C" const char __start_driftlock_refusals[], __stop_driftlock_refusals[];
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,modernize-avoid-c-arrays)

namespace {

/// The latest form of the call that the stand-in has, or else one that refuses it.
void* entry_point(const std::string& name, int version, unsigned long long flags) {
  constexpr unsigned long long kPerThread = 2;
  void* found = nullptr;
  for (const char* const form : {version >= 13000 ? "_v4" : "_v2", "_v2", ""}) {
    for (const char* const streams : {"_ptsz", "_ptds", ""}) {
      if (*streams != '\0' && flags != kPerThread) continue;
      found = dlsym(RTLD_DEFAULT, (name + form + streams).c_str());
      if (found != nullptr &&
          (found < __start_driftlock_refusals || found >= __stop_driftlock_refusals))
        return found;
    }
  }
  return found;
}

cudaError_t find_entry_point(const char* name, void** address, int version,
                             unsigned long long flags, int* outcome) {
  *address = entry_point(name, version, flags);
  if (outcome != nullptr) *outcome = *address != nullptr ? 0 : 1;
  return cudaSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage): CUDA's own names.

DRIFTLOCK_SAME_AS(cuGetProcAddress_v2, find_entry_point, 5)
DRIFTLOCK_SAME_AS(cudaGetDriverEntryPointByVersion, find_entry_point, 5)
DRIFTLOCK_CALL(cudaGetDriverEntryPoint, const char* name, void** address, unsigned long long flags,
               int* outcome) {
  return find_entry_point(name, address, 12000, flags, outcome);
}

DRIFTLOCK_CALL(cuGetExportTable) {
  Dl_info caller{};
  dladdr(__builtin_return_address(0), &caller);
  const std::string file =
      std::filesystem::path(caller.dli_fname != nullptr ? caller.dli_fname : "the program")
          .filename();
  return State::query([&](State& /*state*/) {
    for (const char* const vendors :
         {"libcublas", "libcufft", "libcurand", "libcusparse", "libcusolver", "libcudnn",
          "libcutensor", "libcupti", "libnccl", "libnpp", "libnvjpeg", "libnvrtc",
          "libnvJitLink"}) {
      if (file.starts_with(vendors)) State::lack("NVIDIA's binary libraries, such as " + file);
    }
    throw driftlock::BackendUnavailable(
        file +
        " has CUDA's runtime linked statically, so its calls cannot be checked. Link it with "
        "nvcc's -cudart shared, "
        "or configure and build it again after: eval \"$(driftlock check --environment)\"");
  });
}

// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)
