#pragma once

#include <driftlock/checker/emulator/device.hpp>
#include "src/checker/ptx/decoding/code.hpp"
#include "src/checker/ptx/syntax/linked.hpp"

#include <functional>

namespace driftlock::ptx {

/// Gives the generic address of a global or constant variable.
using Addresses = std::function<U64(const Declaration& variable)>;

struct Purpose {
  emulator::Checks checks = emulator::Checks::kNone;
  bool unfuses = false;  ///< As in ProgramRequest.
};

/// Throws InputError, with the line and the instruction, for whatever is wrong with the kernel or
/// the functions that it calls, and for whatever the virtual device lacks.
Code decode(const Linked& linked, const Function& kernel, const Addresses& addresses,
            Purpose purpose);

U64 address_of_function(const Linked& linked, const Function& function);

}  // namespace driftlock::ptx
