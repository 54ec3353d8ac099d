// What each inexact flag would spoil. Built with the modules' flags it must pass the audit, and
// built with loose ones it must fail in every way.

#include <driftlock/gpu/runtime/vendor.hpp>

#include <cmath>

extern "C" __global__ void multiply_add(float* x) { x[0] = x[1] * x[2] + x[3]; }
extern "C" __global__ void divide(float* x) { x[0] = x[1] / x[2]; }
extern "C" __global__ void square_root(float* x) { x[0] = std::sqrt(x[1]); }
