#pragma once

// libcu++'s cuda::atomic and cuda::atomic_ref, which programs include as <cuda/atomic>.

#include <cuda_runtime.h>

#include <atomic>

// NOLINTBEGIN(readability-identifier-naming,misc-unconventional-assign-operator): CUDA's own names.
namespace cuda {

enum thread_scope {
  thread_scope_system,
  thread_scope_device,
  thread_scope_block,
  thread_scope_thread
};

namespace std {
using ::std::memory_order, ::std::memory_order_relaxed, ::std::memory_order_consume,
    ::std::memory_order_acquire, ::std::memory_order_release, ::std::memory_order_acq_rel,
    ::std::memory_order_seq_cst;
}  // namespace std
using namespace cuda::std;

inline void atomic_thread_fence(memory_order order, thread_scope scope = thread_scope_system) {
  using driftlock::emulator::Scope;
  if (order != memory_order_relaxed)
    fence(scope >= thread_scope_block ? Scope::kBlock : Scope::kDevice,
          order >= memory_order_release);
}

namespace detail {

/// `Holder::address()` gives the object.
template <class T, thread_scope kScope, class Holder>
class AtomicOperations {
  friend Holder;
  AtomicOperations() = default;

  using Operation = driftlock::emulator::AtomicOperation;

  T apply(Operation operation, memory_order order, T operand = {}, T expected = {}) const {
    using driftlock::emulator::Scope;
    return driftlock::emulator::apply(
        operation, kScope >= thread_scope_block ? Scope::kBlock : Scope::kDevice,
        static_cast<const Holder*>(this)->address(), operand, expected,
        order != memory_order_relaxed && order != memory_order_release,
        order >= memory_order_release);
  }

 public:
#define DRIFTLOCK_UPDATE(name, operation)                            \
  T name(T value, memory_order order = memory_order_seq_cst) const { \
    return apply(Operation::operation, order, value);                \
  }
  DRIFTLOCK_UPDATE(store, kStore)
  DRIFTLOCK_UPDATE(exchange, kExchange)
  DRIFTLOCK_UPDATE(fetch_add, kAdd)
  DRIFTLOCK_UPDATE(fetch_sub, kSubtract)
  DRIFTLOCK_UPDATE(fetch_min, kMin)
  DRIFTLOCK_UPDATE(fetch_max, kMax)
  DRIFTLOCK_UPDATE(fetch_and, kAnd)
  DRIFTLOCK_UPDATE(fetch_or, kOr)
  DRIFTLOCK_UPDATE(fetch_xor, kXor)
#undef DRIFTLOCK_UPDATE

  T load(memory_order order = memory_order_seq_cst) const { return apply(Operation::kLoad, order); }
  bool compare_exchange_strong(T& expected, T value, memory_order order = memory_order_seq_cst,
                               memory_order /*failure*/ = memory_order_seq_cst) const {
    const T wanted = expected;
    expected = apply(Operation::kCompareExchange, order, value, wanted);
    return driftlock::emulator::bits_of(expected) == driftlock::emulator::bits_of(wanted);
  }
  template <class... Orders>
  bool compare_exchange_weak(T& expected, T value, Orders... orders) const {
    return compare_exchange_strong(expected, value, orders...);
  }
  void wait(T old, memory_order order = memory_order_seq_cst) const {
    while (load(order) == old) continue;
  }
  void notify_one() const {}
  void notify_all() const {}

  operator T() const { return load(); }
  T operator=(T value) const { return store(value), value; }
  T operator+=(T value) const { return fetch_add(value) + value; }
  T operator-=(T value) const { return fetch_sub(value) - value; }
  T operator&=(T value) const { return fetch_and(value) & value; }
  T operator|=(T value) const { return fetch_or(value) | value; }
  T operator^=(T value) const { return fetch_xor(value) ^ value; }
  T operator++() const { return *this += 1; }
  T operator--() const { return *this -= 1; }
  T operator++(int) const { return fetch_add(1); }
  T operator--(int) const { return fetch_sub(1); }
};

}  // namespace detail

template <class T, thread_scope kScope = thread_scope_system>
class atomic_ref : public detail::AtomicOperations<T, kScope, atomic_ref<T, kScope>> {
 public:
  explicit atomic_ref(T& object) : object_(&object) {}
  using detail::AtomicOperations<T, kScope, atomic_ref>::operator=;
  T* address() const { return object_; }

 private:
  T* object_;
};

template <class T, thread_scope kScope = thread_scope_system>
class atomic : public detail::AtomicOperations<T, kScope, atomic<T, kScope>> {
 public:
  atomic() = default;
  constexpr atomic(T value) : value_(value) {}
  atomic(const atomic&) = delete;
  using detail::AtomicOperations<T, kScope, atomic>::operator=;
  T* address() const { return &value_; }

 private:
  mutable T value_;
};

namespace std {
using cuda::atomic, cuda::atomic_ref, cuda::atomic_thread_fence;
}  // namespace std

}  // namespace cuda
// NOLINTEND(readability-identifier-naming,misc-unconventional-assign-operator)
