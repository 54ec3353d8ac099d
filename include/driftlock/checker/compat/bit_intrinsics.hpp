#pragma once

// CUDA's integer functions, reinterpretations, and loads and stores with cache hints.

#include <driftlock/checker/emulator/builtins.hpp>
#include <driftlock/checker/emulator/calls.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): CUDA's own names.

inline int __clz(int bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
inline int __clzll(long long bits) { return bits == 0 ? 64 : __builtin_clzll(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
inline unsigned long long __brevll(unsigned long long bits) {
  bits = (bits >> 1 & 0x5555555555555555) | (bits & 0x5555555555555555) << 1;
  bits = (bits >> 2 & 0x3333333333333333) | (bits & 0x3333333333333333) << 2;
  return __builtin_bswap64((bits >> 4 & 0x0F0F0F0F0F0F0F0F) | (bits & 0x0F0F0F0F0F0F0F0F) << 4);
}
inline unsigned __brev(unsigned bits) { return __brevll(bits) >> 32; }

/// The `offset`-th set bit from `base` on: upward, or downward if it is negative.
inline unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return (mask >> base & 1) != 0 ? base : ~0U;
  const int step = offset > 0 ? 1 : -1;
  for (unsigned bit = base; bit < 32; bit += step) {
    if ((mask >> bit & 1) != 0) offset -= step;
    if (offset == 0) return bit;
  }
  return ~0U;
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const std::uint64_t bytes = std::uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selectors >> 4 * i & 7) & 0xFF) << 8 * i;
  return result;
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return (std::uint64_t{high} << 32 | low) << (shift < 32 ? shift : 32) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return (std::uint64_t{high} << 32 | low) >> (shift < 32 ? shift : 32);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift & 31);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift & 31);
}

inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xFFFFFF) * (b & 0xFFFFFF); }
inline int __mul24(int a, int b) {
  return std::int64_t{static_cast<int>(a * 256U) >> 8} * (static_cast<int>(b * 256U) >> 8);
}
inline int __mulhi(int a, int b) { return std::int64_t{a} * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return std::uint64_t{a} * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return __int128_t{a} * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return __uint128_t{a} * b >> 64;
}
inline int __hadd(int a, int b) { return (std::int64_t{a} + b) >> 1; }
inline int __rhadd(int a, int b) { return (std::int64_t{a} + b + 1) >> 1; }
inline unsigned __uhadd(unsigned a, unsigned b) { return (std::uint64_t{a} + b) >> 1; }
inline unsigned __urhadd(unsigned a, unsigned b) { return (std::uint64_t{a} + b + 1) >> 1; }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) {
  return (a > b ? a - b : b - a) + sum;
}
inline unsigned __sad(int a, int b, unsigned sum) {
  return (a > b ? 0U + a - b : 0U + b - a) + sum;
}

#define DRIFTLOCK_REINTERPRET(name, From, To) \
  inline To name(From value) { return __builtin_bit_cast(To, value); }
DRIFTLOCK_REINTERPRET(__float_as_int, float, int)
DRIFTLOCK_REINTERPRET(__float_as_uint, float, unsigned)
DRIFTLOCK_REINTERPRET(__int_as_float, int, float)
DRIFTLOCK_REINTERPRET(__uint_as_float, unsigned, float)
DRIFTLOCK_REINTERPRET(__double_as_longlong, double, long long)
DRIFTLOCK_REINTERPRET(__longlong_as_double, long long, double)
#undef DRIFTLOCK_REINTERPRET
inline int __double2hiint(double value) { return __double_as_longlong(value) >> 32; }
inline int __double2loint(double value) { return __double_as_longlong(value); }
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double(static_cast<std::uint64_t>(high) << 32 | static_cast<unsigned>(low));
}

#define DRIFTLOCK_LOAD(name) \
  template <class T>         \
  T name(const T* address) { \
    return *address;         \
  }
DRIFTLOCK_LOAD(__ldg)
DRIFTLOCK_LOAD(__ldca)
DRIFTLOCK_LOAD(__ldcg)
DRIFTLOCK_LOAD(__ldcs)
DRIFTLOCK_LOAD(__ldlu)
DRIFTLOCK_LOAD(__ldcv)
#undef DRIFTLOCK_LOAD
#define DRIFTLOCK_STORE(name)                                    \
  template <class T>                                             \
  void name(T* address, driftlock::emulator::Operand<T> value) { \
    *address = value;                                            \
  }
DRIFTLOCK_STORE(__stwb)
DRIFTLOCK_STORE(__stcg)
DRIFTLOCK_STORE(__stcs)
DRIFTLOCK_STORE(__stwt)
#undef DRIFTLOCK_STORE

[[noreturn]] inline void __trap() { __builtin_abort(); }
inline long long clock64() { return static_cast<long long>(driftlock::emulator::read_clock()); }
#ifndef __clang__
inline void __builtin_assume(bool /*condition*/) {}
#endif

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
