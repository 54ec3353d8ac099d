#pragma once

// CUDA's own names for three sizes. They stand apart from the rest, so that a file may use the
// emulator together with NVIDIA's headers.

#include <driftlock/checker/emulator/types.hpp>

// NOLINTBEGIN(readability-identifier-naming)

struct uint3 {
  unsigned x, y, z;
};

struct dim3 {
  constexpr dim3(unsigned in_x = 1, unsigned in_y = 1, unsigned in_z = 1)
      : x(in_x), y(in_y), z(in_z) {}
  constexpr dim3(uint3 size) : x(size.x), y(size.y), z(size.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
  constexpr operator driftlock::emulator::Extent() const { return {x, y, z}; }
  unsigned x, y, z;
};

// NOLINTEND(readability-identifier-naming)
