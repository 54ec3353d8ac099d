#pragma once

// What the translator turns `<<<>>>`, `extern __shared__`, `__restrict__` and `__launch_bounds__`
// into.

#include <driftlock/checker/compat/runtime_api.hpp>
#include <driftlock/checker/emulator/calls.hpp>

#include <type_traits>
#include <utility>

namespace driftlock::compat {

/// `kernel` is taken as a function pointer only if that is unambiguous; the first parameter delays
/// the question until a lambda is instantiated.
template <class Delay, class... Parameters>
auto pointer_to(Delay /*delay*/, void (*kernel)(Parameters...)) {
  return kernel;
}

/// Calls the kernel by name, so that the arguments choose the overload or the template's instance.
template <class Call>
struct LaunchByName {
  template <class... Arguments>
  auto operator()(Arguments... arguments) const -> decltype(std::declval<Call>()(arguments...)) {
    launch(nullptr, configuration,
           emulator::make_closure([call = call, arguments...] { call(arguments...); }));
  }

  Call call;
  Configuration configuration;
};

/// A GPU copies an argument's bytes, and runs no constructor or destructor for it. The C++ ABI
/// passes a type that has either by reference, so a kernel can be called with a copy of the bytes.
template <class T>
struct RawCopy {
  RawCopy(const T& value) {
    __builtin_memcpy(bytes, static_cast<const void*>(&value), sizeof value);
  }
  operator T&() { return *reinterpret_cast<T*>(bytes); }
  alignas(T) unsigned char bytes[sizeof(T)];
};
template <class T>
inline constexpr bool kIsPlain =
    std::is_trivially_copy_constructible_v<T>&& std::is_trivially_destructible_v<T>;
template <class T>
using Stored = std::conditional_t<kIsPlain<T>, T, RawCopy<T>>;

template <class... Parameters>
emulator::Closure bind_arguments(void (*kernel)(Parameters...), Stored<Parameters>... arguments) {
  const auto call = reinterpret_cast<void (*)(
      std::conditional_t<kIsPlain<Parameters>, Parameters, Parameters&>...)>(kernel);
  return emulator::make_closure([call, arguments...] { call(Stored<Parameters>(arguments)...); });
}

/// Converts the arguments on the host, as CUDA does. It goes by name only for default arguments.
template <class Call, class... Parameters>
struct LaunchByPointer {
  void operator()(Parameters... arguments) const {
    launch(reinterpret_cast<const void*>(kernel), by_name.configuration,
           bind_arguments<Parameters...>(kernel, arguments...));
  }
  template <class... Arguments,
            class = std::enable_if_t<!std::is_invocable_v<void(Parameters...), Arguments...>>>
  auto operator()(Arguments... arguments) const -> decltype(std::declval<Call>()(arguments...)) {
    by_name(arguments...);
  }

  void (*kernel)(Parameters...);
  LaunchByName<Call> by_name;
};

template <class Call, class... Parameters>
LaunchByPointer<Call, Parameters...> by_pointer(void (*kernel)(Parameters...),
                                                LaunchByName<Call> by_name) {
  return {kernel, by_name};
}

template <class Find, class Call>
auto configure(Find find, Call call, dim3 grid, dim3 block, std::size_t shared_bytes = 0,
               cudaStream_t stream = nullptr) {
  const LaunchByName<Call> by_name{call, {grid, block, shared_bytes, stream}};
  if constexpr (std::is_invocable_v<Find, int>) {
    return by_pointer(find(0), by_name);
  } else {
    return by_name;
  }
}

template <class... Parameters, std::size_t... kIndices>
cudaError_t launch_unpacked(void (*kernel)(Parameters...), const Configuration& configuration,
                            void** arguments, std::index_sequence<kIndices...> /*indices*/) {
  return launch(
      reinterpret_cast<const void*>(kernel), configuration,
      bind_arguments<Parameters...>(kernel, *static_cast<Parameters*>(arguments[kIndices])...));
}

struct DynamicShared {
  template <class Array>
  operator Array&() const {
    return *static_cast<Array*>(dynamic_shared_memory());
  }
};

/// Lasts for the call of a function that has a `__restrict__` parameter.
template <unsigned kCount>
class Restricted {
 public:
  template <class... Pointers>
  explicit Restricted(Pointers... given) : pointers_{given...} {
    emulator::enter(call_);
  }
  ~Restricted() { emulator::leave(call_); }
  Restricted(const Restricted&) = delete;
  Restricted& operator=(const Restricted&) = delete;

 private:
  emulator::PointerParameter pointers_[kCount];  // NOLINT(modernize-avoid-c-arrays)
  emulator::RestrictedCall call_{pointers_, kCount};
};

template <class T>
emulator::PointerParameter pointer_parameter(const T& value, const char* restricted_name) {
  if constexpr (std::is_convertible_v<T, const volatile void*>) return {value, restricted_name};
  return {};
}

inline void launch_bounds(unsigned threads, unsigned /*blocks*/ = 0, unsigned /*clusters*/ = 0) {
  emulator::require_at_most_threads(threads);
}

}  // namespace driftlock::compat

// NOLINTBEGIN(readability-identifier-naming): CUDA's own names.

template <class... Parameters>
cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                             std::size_t shared_bytes = 0, cudaStream_t stream = nullptr) {
  return driftlock::compat::launch_unpacked(kernel, {grid, block, shared_bytes, stream}, arguments,
                                            std::index_sequence_for<Parameters...>());
}
inline cudaError_t cudaLaunchKernel(const void* /*kernel*/, dim3 /*grid*/, dim3 /*block*/,
                                    void** /*arguments*/, std::size_t /*shared_bytes*/ = 0,
                                    cudaStream_t /*stream*/ = nullptr) {
  driftlock::compat::unsupported("cudaLaunchKernel with a kernel that is cast to void*");
}

// NOLINTEND(readability-identifier-naming)
