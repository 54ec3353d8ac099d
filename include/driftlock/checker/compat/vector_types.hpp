#pragma once

#include <driftlock/checker/emulator/dim3.hpp>

namespace driftlock::compat {
template <class T>
inline constexpr bool kIsVector = false;
}

// NOLINTBEGIN(readability-identifier-naming): CUDA's own names.

// Two or four elements are aligned as a whole, though in CUDA to at most 16 bytes.
#ifdef __HIP__
#define DRIFTLOCK_WIDEST_ALIGNMENT 32
#else
#define DRIFTLOCK_WIDEST_ALIGNMENT 16
#endif

// uint3 exists already.
#define DRIFTLOCK_VECTORS_BUT_3(name, T)                                               \
  struct name##1 {                                                                     \
    T x;                                                                               \
  };                                                                                   \
  struct alignas(2 * sizeof(T)) name##2 {                                              \
    T x, y;                                                                            \
  };                                                                                   \
  struct alignas(sizeof(T) < 8 ? 4 * sizeof(T) : DRIFTLOCK_WIDEST_ALIGNMENT) name##4 { \
    T x, y, z, w;                                                                      \
  };                                                                                   \
  template <>                                                                          \
  inline constexpr bool driftlock::compat::kIsVector<name##2> = true;                  \
  template <>                                                                          \
  inline constexpr bool driftlock::compat::kIsVector<name##3> = true;                  \
  template <>                                                                          \
  inline constexpr bool driftlock::compat::kIsVector<name##4> = true;                  \
  constexpr name##1 make_##name##1(T x) { return {x}; }                                \
  constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }                        \
  constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                \
  constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
#define DRIFTLOCK_VECTORS(name, T) \
  struct name##3 {                 \
    T x, y, z;                     \
  };                               \
  DRIFTLOCK_VECTORS_BUT_3(name, T)

DRIFTLOCK_VECTORS(char, signed char)
DRIFTLOCK_VECTORS(uchar, unsigned char)
DRIFTLOCK_VECTORS(short, short)
DRIFTLOCK_VECTORS(ushort, unsigned short)
DRIFTLOCK_VECTORS(int, int)
DRIFTLOCK_VECTORS_BUT_3(uint, unsigned)
DRIFTLOCK_VECTORS(long, long)
DRIFTLOCK_VECTORS(ulong, unsigned long)
DRIFTLOCK_VECTORS(longlong, long long)
DRIFTLOCK_VECTORS(ulonglong, unsigned long long)
DRIFTLOCK_VECTORS(float, float)
DRIFTLOCK_VECTORS(double, double)

#undef DRIFTLOCK_WIDEST_ALIGNMENT
#undef DRIFTLOCK_VECTORS
#undef DRIFTLOCK_VECTORS_BUT_3

// NOLINTEND(readability-identifier-naming)
