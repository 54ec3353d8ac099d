// What nvcc's own code calls as a program starts. The toolkit's crt/host_runtime.h declares these.
// Nothing is read here, so a module that is never used costs nothing.

#include "src/checker/cudart/state.hpp"

#include <fatbinary_section.h>

using driftlock::cudart::Binary;
using driftlock::cudart::State;

namespace {

Binary& binary_of(void** handle) { return *reinterpret_cast<Binary*>(handle); }

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)
extern "C" {

void** __cudaRegisterFatBinary(void* wrapped) {
  const auto& wrapper = *static_cast<const __fatBinC_Wrapper_t*>(wrapped);
  Binary* binary = nullptr;
  State::query([&](State& state) { binary = &state.binaries.emplace_back(); });
  if (binary == nullptr || wrapper.magic != FATBINC_MAGIC) return reinterpret_cast<void**>(binary);
  // What has been linked is only machine code, but the wrapper lists the parts, which have PTX.
  const auto* part = static_cast<const void* const*>(wrapper.filename_or_fatbins);
  for (; wrapper.version == FATBINC_LINK_VERSION && part != nullptr && *part != nullptr; ++part)
    binary->fat_binaries.push_back(*part);
  if (binary->fat_binaries.empty()) binary->fat_binaries.push_back(wrapper.data);
  return reinterpret_cast<void**>(binary);
}

void __cudaRegisterFatBinaryEnd(void** /*handle*/) {}

/// Its library may be about to be unloaded.
void __cudaUnregisterFatBinary(void** handle) {
  State::query([&](State& /*state*/) {
    binary_of(handle).fat_binaries.clear();
    binary_of(handle).managed.clear();
  });
}

void __cudaRegisterFunction(void** handle, const char* function, char* /*device_function*/,
                            const char* name, int /*thread_limit*/, uint3* /*thread*/,
                            uint3* /*block*/, dim3* /*block_size*/, dim3* /*grid_size*/,
                            int* /*warp_size*/) {
  State::query([&](State& state) { state.kernels[function] = {&binary_of(handle), name}; });
}

void __cudaRegisterVar(void** handle, char* variable, char* /*address*/, const char* name,
                       int /*is_extern*/, size_t /*bytes*/, int /*is_constant*/,
                       int /*is_global*/) {
  State::query([&](State& state) { state.variables[variable] = {&binary_of(handle), name}; });
}

void __cudaRegisterManagedVar(void** handle, void** pointer, char* /*address*/, const char* name,
                              int /*is_extern*/, size_t /*bytes*/, int /*is_constant*/,
                              int /*is_global*/) {
  State::query([&](State& /*state*/) { binary_of(handle).managed.emplace_back(pointer, name); });
}

/// The host is about to use a managed variable.
char __cudaInitModule(void** handle) {
  return State::query([&](State& state) { state.module_of(binary_of(handle)); }) == cudaSuccess ? 1
                                                                                                : 0;
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)
