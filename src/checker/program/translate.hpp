#pragma once

#include <string>
#include <string_view>

namespace driftlock::checker {

/// Turns preprocessed CUDA or HIP into C++ for the emulator: launches, `extern __shared__`, the
/// keywords, `__restrict__`, `__launch_bounds__` and inline assembly. Every line keeps its number.
/// What it does not understand it leaves for the compiler to complain of.
std::string translate(std::string_view preprocessed);

}  // namespace driftlock::checker
