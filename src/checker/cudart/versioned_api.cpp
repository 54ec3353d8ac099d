// The calls that have one name in CUDA 12 and 13, but not one meaning. The preloaded stand-in has a
// library for each version, which holds only these.

#include <cstddef>

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage): CUDA's own names.
extern "C" {

int cudaGraphAddDependencies_v2(void* graph, const void* from, const void* to, const void* details,
                                std::size_t count);

int cudaRuntimeGetVersion(int* version) {
  *version = DRIFTLOCK_CUDA_VERSION;
  return 0;
}

#if DRIFTLOCK_CUDA_VERSION < 13000
int cudaGraphAddDependencies(void* graph, const void* from, const void* to, std::size_t count) {
  return cudaGraphAddDependencies_v2(graph, from, to, nullptr, count);
}
#else
int cudaGraphAddDependencies(void* graph, const void* from, const void* to, const void* details,
                             std::size_t count) {
  return cudaGraphAddDependencies_v2(graph, from, to, details, count);
}
#endif
}
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)
