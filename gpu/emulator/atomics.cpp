#include <driftlock/gpu/emulator/atomics.hpp>

#include <atomic>
#include <bit>

namespace driftlock::emulator {
namespace {

template <class Float, class Bits>
Bits combine_floats(AtomicOperation operation, Bits old_bits, Bits operand_bits) {
  const auto old = std::bit_cast<Float>(old_bits);
  const auto operand = std::bit_cast<Float>(operand_bits);
  if (operation == AtomicOperation::kAdd) return std::bit_cast<Bits>(old + operand);
  if (operation == AtomicOperation::kSubtract) return std::bit_cast<Bits>(old - operand);
  return (operation == AtomicOperation::kMin ? operand < old : old < operand) ? operand_bits
                                                                              : old_bits;
}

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

template <class Bits>
AtomicOutcome perform_on(void* address, const Atomic& what) {
  const std::atomic_ref<Bits> word(*static_cast<Bits*>(address));
  Bits old = word.load();
  while (true) {
    const Bits value = combine(what, old);
    if (value == old) return {old, false};
    if (word.compare_exchange_weak(old, value)) return {old, true};
  }
}

}  // namespace

AtomicOutcome perform(void* address, const Atomic& what) {
  if (what.bytes == 4) return perform_on<std::uint32_t>(address, what);
  if (what.bytes == 8) return perform_on<std::uint64_t>(address, what);
  if (what.bytes == 2) return perform_on<std::uint16_t>(address, what);
  return perform_on<std::uint8_t>(address, what);
}

}  // namespace driftlock::emulator
