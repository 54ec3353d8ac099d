#pragma once

// Ways to define a call under a name that the toolkit's header does not declare, or declares only
// in some versions.

#include <cuda_runtime_api.h>

#include <tuple>

namespace driftlock::cudart {

template <class... Parameters>
std::tuple<Parameters...> parameters_of(cudaError_t (*call)(Parameters...));

/// The type of a call's parameter.
template <auto kCall, std::size_t kNumber>
using Parameter = std::tuple_element_t<kNumber, decltype(parameters_of(kCall))>;

}  // namespace driftlock::cudart

/// Begins the definition of a call that has exactly this symbol, whatever the header's macros say.
#define DRIFTLOCK_CALL(symbol, ...)                              \
  cudaError_t driftlock_call_##symbol(__VA_ARGS__) asm(#symbol); \
  cudaError_t driftlock_call_##symbol(__VA_ARGS__)

// DRIFTLOCK_LIST_N(each, call) gives each(call, 0), each(call, 1) and so on.
#define DRIFTLOCK_LIST_0(each, call)
#define DRIFTLOCK_LIST_1(each, call) each(call, 0)
#define DRIFTLOCK_LIST_2(each, call) DRIFTLOCK_LIST_1(each, call), each(call, 1)
#define DRIFTLOCK_LIST_3(each, call) DRIFTLOCK_LIST_2(each, call), each(call, 2)
#define DRIFTLOCK_LIST_4(each, call) DRIFTLOCK_LIST_3(each, call), each(call, 3)
#define DRIFTLOCK_LIST_5(each, call) DRIFTLOCK_LIST_4(each, call), each(call, 4)
#define DRIFTLOCK_LIST_6(each, call) DRIFTLOCK_LIST_5(each, call), each(call, 5)
#define DRIFTLOCK_LIST_7(each, call) DRIFTLOCK_LIST_6(each, call), each(call, 6)
#define DRIFTLOCK_LIST_8(each, call) DRIFTLOCK_LIST_7(each, call), each(call, 7)
#define DRIFTLOCK_PARAMETER(call, number) driftlock::cudart::Parameter<call, number> given##number
#define DRIFTLOCK_ARGUMENT(call, number) given##number

/// Defines `symbol` to do what `call` does, which has `count` parameters.
#define DRIFTLOCK_SAME_AS(symbol, call, count)                                \
  DRIFTLOCK_CALL(symbol, DRIFTLOCK_LIST_##count(DRIFTLOCK_PARAMETER, call)) { \
    return call(DRIFTLOCK_LIST_##count(DRIFTLOCK_ARGUMENT, call));            \
  }

/// The same, but a null stream is the calling thread's own.
#define DRIFTLOCK_PER_THREAD(symbol, call, count)                                     \
  DRIFTLOCK_CALL(symbol, DRIFTLOCK_LIST_##count(DRIFTLOCK_PARAMETER, call)) {         \
    driftlock::cudart::is_in_per_thread_call() = true;                                \
    const cudaError_t error = call(DRIFTLOCK_LIST_##count(DRIFTLOCK_ARGUMENT, call)); \
    driftlock::cudart::is_in_per_thread_call() = false;                               \
    return error;                                                                     \
  }
