// Every function that the toolkit's headers declare has a weak definition here, which refuses the
// call by its name. So whatever a program uses, it links, and NVIDIA's own runtime stays out of it.

#include "src/checker/cudart/state.hpp"

namespace {

std::string feature_of(std::string_view call) {
  constexpr std::array<std::pair<std::string_view, const char*>, 9> kFeatures{
      {{"Tex", "textures"},
       {"Surf", "surfaces"},
       {"Array", "CUDA arrays, which hold textures"},
       {"Graphics", "graphics"},
       {"GL", "graphics"},
       {"Ipc", "memory that processes share"},
       {"Shareable", "memory that processes share"},
       {"External", "other programs' resources"},
       {"cuLink", "the run-time linker"}}};
  for (const auto& [word, feature] : kFeatures) {
    if (call.find(word) != call.npos) return feature + (" (" + std::string(call) + ")");
  }
  return "the call " + std::string(call);
}

__attribute__((noinline)) cudaError_t refuse(const char* call) {
  using driftlock::cudart::State;
  return State::call([&](State& /*state*/) { State::lack(feature_of(call)); });
}

}  // namespace

// They take no parameters, and so need other names in C++ than the header's declarations have. The
// headers' macros give many calls a suffix, for a later version or for per-thread streams.
#define DRIFTLOCK_REFUSE_AS(name, suffix)                          \
  cudaError_t driftlock_refuse_##name##suffix() asm(#name #suffix) \
      __attribute__((weak, alias("driftlock_refusal_" #name)));
// clang-format off
#define DRIFTLOCK_REFUSE(name)                                                    \
  extern "C" __attribute__((visibility("hidden"), section("driftlock_refusals"))) \
  cudaError_t driftlock_refusal_##name() { return refuse(#name); }                \
  DRIFTLOCK_REFUSE_AS(name, ) DRIFTLOCK_REFUSE_AS(name, _v2)                      \
  DRIFTLOCK_REFUSE_AS(name, _v3) DRIFTLOCK_REFUSE_AS(name, _v4)                   \
  DRIFTLOCK_REFUSE_AS(name, _ptsz) DRIFTLOCK_REFUSE_AS(name, _v2_ptsz)            \
  DRIFTLOCK_REFUSE_AS(name, _ptds) DRIFTLOCK_REFUSE_AS(name, _v2_ptds)
// clang-format on

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)
#include DRIFTLOCK_REFUSED_CALLS

/// The one function without a status.
cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                            cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)
