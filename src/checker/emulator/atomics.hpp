#pragma once

#include <driftlock/checker/emulator/types.hpp>

#include <bit>
#include <cstring>
#include <type_traits>

namespace driftlock::emulator {

struct AtomicOutcome {
  std::uint64_t old;
  bool changed;
};

template <class Float, class Bits>
Bits combine_floats(AtomicOperation operation, Bits old_bits, Bits operand_bits) {
  const auto old = std::bit_cast<Float>(old_bits);
  const auto operand = std::bit_cast<Float>(operand_bits);
  if (operation == AtomicOperation::kAdd) return std::bit_cast<Bits>(old + operand);
  if (operation == AtomicOperation::kSubtract) return std::bit_cast<Bits>(old - operand);
  return (operation == AtomicOperation::kMin ? operand < old : old < operand) ? operand_bits
                                                                              : old_bits;
}

/// What an atomic leaves in memory that held `old`.
template <class Bits>
Bits combine(const Atomic& what, Bits old) {
  using enum AtomicOperation;
  const auto operand = static_cast<Bits>(what.operand);
  if constexpr (sizeof(Bits) >= sizeof(float)) {
    if (what.number == Number::kFloat && what.operation >= kAdd && what.operation <= kMax) {
      using Float = std::conditional_t<sizeof(Bits) == sizeof(float), float, double>;
      return combine_floats<Float>(what.operation, old, operand);
    }
  }
  using Signed = std::make_signed_t<Bits>;
  const bool is_less = what.number == Number::kSigned
                           ? static_cast<Signed>(operand) < static_cast<Signed>(old)
                           : operand < old;
  // clang-format off
  switch (what.operation) {
    case kLoad: return old;
    case kStore: case kExchange: return operand;
    case kCompareExchange: return old == static_cast<Bits>(what.expected) ? operand : old;
    case kAdd: return old + operand;
    case kSubtract: return old - operand;
    case kMin: return is_less ? operand : old;
    case kMax: return is_less ? old : operand;
    case kAnd: return old & operand;
    case kOr: return old | operand;
    case kXor: return old ^ operand;
    case kNand: return ~(old & operand);
    case kIncrement: return old >= operand ? 0 : old + 1;
    case kDecrement: return old == 0 || old > operand ? operand : old - 1;
  }
  // clang-format on
  return old;
}

/// Calls `visit(Bits())` with the unsigned type of an atomic's size.
template <class Visit>
AtomicOutcome with_bits_of(const Atomic& what, Visit visit) {
  if (what.bytes == 4) return visit(std::uint32_t{});
  if (what.bytes == 8) return visit(std::uint64_t{});
  return what.bytes == 2 ? visit(std::uint16_t{}) : visit(std::uint8_t{});
}

/// Carries an atomic out in memory that no other thread of the host touches meanwhile.
inline AtomicOutcome perform_alone(void* address, const Atomic& what) {
  return with_bits_of(what, [&]<class Bits>(Bits old) {
    std::memcpy(&old, address, sizeof old);
    const Bits value = combine(what, old);
    std::memcpy(address, &value, sizeof value);
    return AtomicOutcome{old, value != old};
  });
}

/// Carries an atomic out. It is one for the host's threads too.
AtomicOutcome perform(void* address, const Atomic& what);

}  // namespace driftlock::emulator
