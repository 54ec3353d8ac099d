#pragma once

#include "src/checker/ptx/decoding/code.hpp"

#include <functional>

namespace driftlock::ptx {

/// Gives the generic address of a global or constant variable.
using Addresses = std::function<U64(const Declaration& variable)>;

/// Throws InputError, with the line and the instruction, for whatever is wrong with the kernel or
/// the functions that it calls, and for whatever the virtual device lacks.
Code decode(const Syntax& syntax, const Function& kernel, const Addresses& addresses);

/// What stands for the address of a function. Nothing can be called through it.
U64 address_of_function(const Syntax& syntax, std::string_view name);

}  // namespace driftlock::ptx
