// Every function that the toolkit's header declares has a weak definition here, which refuses the
// call by its name. So whatever a program uses, it links, and NVIDIA's own runtime stays out of it.

#include "src/checker/cudart/state.hpp"

namespace {

cudaError_t refuse(const char* call) {
  using driftlock::cudart::State;
  return State::call([&](State& /*state*/) { State::lack(std::string("the call ") + call); });
}

}  // namespace

// They take no parameters, and so need other names in C++ than the header's declarations have.
#define DRIFTLOCK_REFUSE(name)                                            \
  __attribute__((weak)) cudaError_t driftlock_refuse_##name() asm(#name); \
  cudaError_t driftlock_refuse_##name() { return refuse(#name); }

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)
#include "cuda_calls.inc"
DRIFTLOCK_REFUSE(__cudaLaunchKernel_ptsz)

/// The one function without a status.
cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                            cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)
