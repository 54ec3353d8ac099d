#include "src/checker/emulator/atomics.hpp"

#include <atomic>

namespace driftlock::emulator {
namespace {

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
  return with_bits_of(what, [&]<class Bits>(Bits) { return perform_on<Bits>(address, what); });
}

}  // namespace driftlock::emulator
