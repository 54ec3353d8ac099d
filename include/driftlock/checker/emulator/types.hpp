#pragma once

// What kernels and the emulator both see.

#include <cstddef>
#include <cstdint>

#define DRIFTLOCK_EMULATOR_API __attribute__((visibility("default")))
#define DRIFTLOCK_EMULATOR_STATE DRIFTLOCK_EMULATOR_API __attribute__((tls_model("initial-exec")))

/// Checked builds align each `__shared__` variable to this. It is more than a variable may take,
/// so a gap follows each, in which an overrun shows.
#define DRIFTLOCK_VARIABLE_ALIGNMENT 65536

namespace driftlock::emulator {

/// The size of a grid or a block, or a position in one. It is laid out as CUDA's `dim3` is.
struct Extent {
  constexpr Extent(unsigned in_x = 1, unsigned in_y = 1, unsigned in_z = 1)
      : x(in_x), y(in_y), z(in_z) {}
  unsigned x, y, z;
};

constexpr std::uint64_t volume(Extent size) { return std::uint64_t{size.x} * size.y * size.z; }

/// The position that has this rank when x runs fastest.
constexpr Extent index_in(Extent size, std::uint64_t rank) {
  return {static_cast<unsigned>(rank % size.x), static_cast<unsigned>(rank / size.x % size.y),
          static_cast<unsigned>(rank / size.x / size.y)};
}

/// The threads for which an atomic is atomic, or a fence a fence.
enum class Scope : std::uint8_t { kBlock, kDevice };

enum class Collective : std::uint8_t { kSync, kBallot, kShuffle, kMatch };

/// The lanes that take part in a warp collective.
enum class Lanes : std::uint8_t {
  kNamed,   ///< Those of the mask, which must all come.
  kLiving,  ///< Those of the mask that have not exited.
  kActive,  ///< Those that have reached the same call.
};

enum class AtomicOperation : std::uint8_t {
  kLoad,
  kStore,
  kExchange,
  kCompareExchange,
  kAdd,
  kSubtract,
  kMin,
  kMax,
  kAnd,
  kOr,
  kXor,
  kNand,
  kIncrement,
  kDecrement,
};

enum class Number : std::uint8_t { kUnsigned, kSigned, kFloat };

/// Values are the low `bytes` of the operands.
struct Atomic {
  AtomicOperation operation;
  Number number;
  std::uint8_t bytes;
  Scope scope;
  std::uint64_t operand, expected;
  /// As in C++. CUDA's `atomicAdd` and its kin do neither.
  bool acquires = false, releases = false;
};

/// A pointer among the parameters of a device function.
struct PointerParameter {
  const volatile void* address;
  const char* restricted_name;  ///< Null unless it is declared `__restrict__`.
};

/// A call of a function that has a `__restrict__` parameter. It lies on the thread's stack.
struct RestrictedCall {
  const PointerParameter* pointers;
  unsigned count;
  // The emulator fills these in.
  const RestrictedCall* outer = nullptr;
  std::uint64_t start_time = 0;
  std::uint32_t site = 0;
};

/// A kernel bound to a copy of its arguments.
struct Closure {
  void (*run)(const void* arguments);
  void (*destroy)(const void* arguments);
  const void* arguments;
  std::size_t bytes;
};

template <class Body>
Closure make_closure(const Body& body) {
  return {[](const void* copy) { (*static_cast<const Body*>(copy))(); },
          [](const void* copy) { delete static_cast<const Body*>(copy); }, new Body(body),
          sizeof(Body)};
}

}  // namespace driftlock::emulator
