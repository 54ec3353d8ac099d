#pragma once

// CUDA's atomics and fences. They are templates, so a program's own overloads take precedence.

#include <driftlock/checker/emulator/warp_builtins.hpp>

#include <type_traits>

namespace driftlock::emulator {

/// T, without letting an argument choose it.
template <class T>
using Operand = std::remove_cv_t<T>;

template <class T>
Operand<T> apply(AtomicOperation operation, Scope scope, T* address, Operand<T> operand = {},
                 Operand<T> expected = {}, bool acquires = false, bool releases = false) {
  const Number number = std::is_floating_point<T>::value ? Number::kFloat
                        : std::is_signed<T>::value       ? Number::kSigned
                                                         : Number::kUnsigned;
  return from_bits<Operand<T>>(
      atomic(address, {operation, number, sizeof(T), scope, bits_of(operand), bits_of(expected),
                       acquires, releases}));
}

}  // namespace driftlock::emulator

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): CUDA's own names.

#define DRIFTLOCK_ATOMIC(name, operation, scope)                     \
  template <class T>                                                 \
  auto name(T* address, driftlock::emulator::Operand<T> value) {     \
    return apply(driftlock::emulator::AtomicOperation::operation,    \
                 driftlock::emulator::Scope::scope, address, value); \
  }
#define DRIFTLOCK_ATOMICS(suffix, scope)                                       \
  DRIFTLOCK_ATOMIC(atomicAdd##suffix, kAdd, scope)                             \
  DRIFTLOCK_ATOMIC(atomicSub##suffix, kSubtract, scope)                        \
  DRIFTLOCK_ATOMIC(atomicExch##suffix, kExchange, scope)                       \
  DRIFTLOCK_ATOMIC(atomicMin##suffix, kMin, scope)                             \
  DRIFTLOCK_ATOMIC(atomicMax##suffix, kMax, scope)                             \
  DRIFTLOCK_ATOMIC(atomicInc##suffix, kIncrement, scope)                       \
  DRIFTLOCK_ATOMIC(atomicDec##suffix, kDecrement, scope)                       \
  DRIFTLOCK_ATOMIC(atomicAnd##suffix, kAnd, scope)                             \
  DRIFTLOCK_ATOMIC(atomicOr##suffix, kOr, scope)                               \
  DRIFTLOCK_ATOMIC(atomicXor##suffix, kXor, scope)                             \
  template <class T>                                                           \
  auto atomicCAS##suffix(T* address, driftlock::emulator::Operand<T> expected, \
                         driftlock::emulator::Operand<T> value) {              \
    return apply(driftlock::emulator::AtomicOperation::kCompareExchange,       \
                 driftlock::emulator::Scope::scope, address, value, expected); \
  }                                                                            \
  inline void __threadfence##suffix() { fence(driftlock::emulator::Scope::scope); }

DRIFTLOCK_ATOMICS(, kDevice)
DRIFTLOCK_ATOMICS(_block, kBlock)
DRIFTLOCK_ATOMICS(_system, kDevice)

#undef DRIFTLOCK_ATOMIC
#undef DRIFTLOCK_ATOMICS

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
