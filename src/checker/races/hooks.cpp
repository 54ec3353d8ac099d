// What the compiler's instrumentation calls. A checked build is compiled for ThreadSanitizer but
// linked with this file in its place. These symbols are hidden, so a host that really runs under
// that sanitizer cannot capture them.

#include <driftlock/checker/emulator/calls.hpp>
#include "src/checker/emulator/running.hpp"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <ctime>

namespace {

using namespace driftlock::emulator;
using enum AccessKind;

/// Most accesses of unoptimised code are to the thread's own stack.
inline __attribute__((always_inline)) void access(const void* address, std::size_t bytes,
                                                  AccessKind kind, bool is_aligned) {
  if (reinterpret_cast<std::uintptr_t>(address) - running.stack < running.stack_bytes) return;
  on_access(DRIFTLOCK_THIS_FRAME, address, bytes, kind, is_aligned);
}

/// For `std::atomic` and the compiler's builtins.
template <class T>
T ordered_atomic(const volatile T* address, AtomicOperation operation, T operand, T expected,
                 int order) {
  return atomic(
      address, {operation, Number::kUnsigned, sizeof(T), Scope::kDevice, operand, expected,
                order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE, order >= __ATOMIC_RELEASE});
}

struct TypeDescriptor {
  std::uint16_t kind, signed_and_width;
  char name[1];  // NOLINT(modernize-avoid-c-arrays): it goes on.
};
struct BadIndex {
  const char* file;
  std::uint32_t line, column;
  const TypeDescriptor *array, *index;
};
struct BadPointer {
  const char* file;
  std::uint32_t line, column;
  const TypeDescriptor* type;
  std::uint8_t alignment_bits;
};

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the compilers' names.
extern "C" {

// The gaps before the first `__shared__` variable and after the last. The linker puts initialised
// storage first, and this file last.
alignas(DRIFTLOCK_VARIABLE_ALIGNMENT) __thread char driftlock_gap_before = 1;
alignas(DRIFTLOCK_VARIABLE_ALIGNMENT) __thread char driftlock_gap_after;

#define DRIFTLOCK_ACCESS_HOOKS(prefix, bytes, is_aligned)                                  \
  void prefix##read##bytes(void* address) { access(address, bytes, kRead, is_aligned); }   \
  void prefix##write##bytes(void* address) { access(address, bytes, kWrite, is_aligned); } \
  void prefix##volatile_read##bytes(void* address) {                                       \
    access(address, bytes, kVolatileRead, is_aligned);                                     \
  }                                                                                        \
  void prefix##volatile_write##bytes(void* address) {                                      \
    access(address, bytes, kVolatileWrite, is_aligned);                                    \
  }
#define DRIFTLOCK_SIZED_HOOKS(bytes)           \
  DRIFTLOCK_ACCESS_HOOKS(__tsan_, bytes, true) \
  DRIFTLOCK_ACCESS_HOOKS(__tsan_unaligned_, bytes, false)
DRIFTLOCK_SIZED_HOOKS(1)
DRIFTLOCK_SIZED_HOOKS(2)
DRIFTLOCK_SIZED_HOOKS(4)
DRIFTLOCK_SIZED_HOOKS(8)
DRIFTLOCK_SIZED_HOOKS(16)

void __tsan_init() {}
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}
void __tsan_read_range(void* address, std::size_t bytes) { access(address, bytes, kRead, false); }
void __tsan_write_range(void* address, std::size_t bytes) { access(address, bytes, kWrite, false); }
void __tsan_vptr_read(void** address) { access(address, sizeof *address, kRead, true); }
void __tsan_vptr_update(void** address, void* /*value*/) {
  access(address, sizeof *address, kWrite, true);
}

#define DRIFTLOCK_UPDATE_HOOK(bits, T, name, operation)                             \
  T __tsan_atomic##bits##_##name(volatile T* address, T value, int order) {         \
    return ordered_atomic<T>(address, AtomicOperation::operation, value, 0, order); \
  }
#define DRIFTLOCK_EXCHANGE_HOOK(bits, T, strength)                                                 \
  int __tsan_atomic##bits##_compare_exchange_##strength(volatile T* address, T* expected, T value, \
                                                        int order, int /*failure*/) {              \
    const T wanted = *expected;                                                                    \
    *expected = __tsan_atomic##bits##_compare_exchange_val(address, wanted, value, order, 0);      \
    return *expected == wanted ? 1 : 0;                                                            \
  }
#define DRIFTLOCK_ATOMIC_HOOKS(bits, T)                                                           \
  T __tsan_atomic##bits##_load(const volatile T* address, int order) {                            \
    return ordered_atomic<T>(address, AtomicOperation::kLoad, 0, 0, order);                       \
  }                                                                                               \
  T __tsan_atomic##bits##_compare_exchange_val(volatile T* address, T expected, T value,          \
                                               int order, int /*failure*/) {                      \
    return ordered_atomic<T>(address, AtomicOperation::kCompareExchange, value, expected, order); \
  }                                                                                               \
  DRIFTLOCK_EXCHANGE_HOOK(bits, T, strong)                                                        \
  DRIFTLOCK_EXCHANGE_HOOK(bits, T, weak)                                                          \
  DRIFTLOCK_UPDATE_HOOK(bits, T, store, kStore)                                                   \
  DRIFTLOCK_UPDATE_HOOK(bits, T, exchange, kExchange)                                             \
  DRIFTLOCK_UPDATE_HOOK(bits, T, fetch_add, kAdd)                                                 \
  DRIFTLOCK_UPDATE_HOOK(bits, T, fetch_sub, kSubtract)                                            \
  DRIFTLOCK_UPDATE_HOOK(bits, T, fetch_and, kAnd)                                                 \
  DRIFTLOCK_UPDATE_HOOK(bits, T, fetch_or, kOr)                                                   \
  DRIFTLOCK_UPDATE_HOOK(bits, T, fetch_xor, kXor)                                                 \
  DRIFTLOCK_UPDATE_HOOK(bits, T, fetch_nand, kNand)
DRIFTLOCK_ATOMIC_HOOKS(8, std::uint8_t)
DRIFTLOCK_ATOMIC_HOOKS(16, std::uint16_t)
DRIFTLOCK_ATOMIC_HOOKS(32, std::uint32_t)
DRIFTLOCK_ATOMIC_HOOKS(64, std::uint64_t)

void __tsan_atomic_thread_fence(int order) {
  if (order != __ATOMIC_RELAXED) fence(Scope::kDevice, order >= __ATOMIC_RELEASE);
}
void __tsan_atomic_signal_fence(int /*order*/) {}

/// At each basic block, so that no loop can keep the emulator from its other threads.
void __sanitizer_cov_trace_pc() {
  if (running.is_traced) on_traced_step(DRIFTLOCK_THIS_FRAME);
  if (--running.steps_left < 0) on_last_step(DRIFTLOCK_THIS_FRAME);
}

/// The one check that reaches arrays on the stack and within structs.
void __ubsan_handle_out_of_bounds(const BadIndex* data, std::uintptr_t index) {
  const std::uint16_t type = data->index->signed_and_width;
  const int spare_bits = (type & 1) != 0 && type >> 1 < 6 ? 64 - (1 << (type >> 1)) : 0;
  on_bad_index(DRIFTLOCK_THIS_FRAME, data->array->name,
               static_cast<std::int64_t>(index << spare_bits) >> spare_bits);
}

void __ubsan_handle_type_mismatch_v1(const BadPointer* data, const void* address) {
  on_misaligned(DRIFTLOCK_THIS_FRAME, address, std::size_t{1} << data->alignment_bits);
}

// Only `driftlock check` compiles with these two.
void __ubsan_handle_shift_out_of_bounds(const void* /*data*/, std::uintptr_t /*value*/,
                                        std::uintptr_t /*count*/) {
  on_undefined_arithmetic(DRIFTLOCK_THIS_FRAME, kWideShiftText);
}
void __ubsan_handle_float_cast_overflow(const void* /*data*/, std::uintptr_t /*value*/) {
  on_undefined_arithmetic(DRIFTLOCK_THIS_FRAME, kClampedCastText);
}

/// `driftlock check` adds these calls to what clang makes of a copy of a struct.
void __driftlock_check_alignment(const void* address, std::size_t alignment) {
  if (reinterpret_cast<std::uintptr_t>(address) % alignment != 0)
    on_misaligned(DRIFTLOCK_THIS_FRAME, address, alignment);
}

// The linker's --wrap sends the build's calls of these library functions here.

void* __real_memmove(void* to, const void* from, std::size_t bytes);
void* __real_memset(void* to, int byte, std::size_t bytes);

void* __wrap_memmove(void* to, const void* from, std::size_t bytes) {
  access(from, bytes, kRead, false);
  access(to, bytes, kWrite, false);
  return __real_memmove(to, from, bytes);
}
void* __wrap_memcpy(void* to, const void* from, std::size_t bytes)
    __attribute__((alias("__wrap_memmove")));
void* __wrap_memset(void* to, int byte, std::size_t bytes) {
  access(to, bytes, kWrite, false);
  return __real_memset(to, byte, bytes);
}
// What clang calls in their place, from version 16.
void* __tsan_memmove(void* to, const void* from, std::size_t bytes)
    __attribute__((alias("__wrap_memmove")));
void* __tsan_memcpy(void* to, const void* from, std::size_t bytes)
    __attribute__((alias("__wrap_memmove")));
void* __tsan_memset(void* to, int byte, std::size_t bytes) __attribute__((alias("__wrap_memset")));

#define DRIFTLOCK_HEAP_HOOKS(allocate, release)                                            \
  void* __real_##allocate(std::size_t bytes);                                              \
  void* __wrap_##allocate(std::size_t bytes) {                                             \
    return running.scheduler == nullptr ? __real_##allocate(bytes)                         \
                                        : allocate_in_kernel(DRIFTLOCK_THIS_FRAME, bytes); \
  }                                                                                        \
  DRIFTLOCK_RELEASE_HOOK(release, release)
#define DRIFTLOCK_RELEASE_HOOK(name, real)                         \
  void __real_##real(void* block);                                 \
  void __wrap_##name(void* block) {                                \
    if (running.scheduler == nullptr) return __real_##real(block); \
    release_in_kernel(DRIFTLOCK_THIS_FRAME, block);                \
  }
// NOLINTBEGIN(readability-redundant-declaration)
DRIFTLOCK_HEAP_HOOKS(malloc, free)
DRIFTLOCK_HEAP_HOOKS(_Znwm, _ZdlPv)  // new and delete
DRIFTLOCK_HEAP_HOOKS(_Znam, _ZdaPv)  // new[] and delete[]
DRIFTLOCK_RELEASE_HOOK(_ZdlPvm, _ZdlPv)
DRIFTLOCK_RELEASE_HOOK(_ZdaPvm, _ZdaPv)
// NOLINTEND(readability-redundant-declaration)

std::clock_t __real_clock();
std::clock_t __wrap_clock() {
  return running.scheduler == nullptr ? __real_clock() : static_cast<std::clock_t>(read_clock());
}

int __wrap_printf(const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  char* text = nullptr;
  const int length = running.scheduler == nullptr ? std::vprintf(format, arguments)
                                                  : vasprintf(&text, format, arguments);
  va_end(arguments);
  if (text != nullptr) print_from_kernel(text);
  __real_free(text);
  return length;
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
