#pragma once

#include "src/checker/tests/instructions/form.hpp"

#include <span>
#include <stdexcept>
#include <vector>

namespace driftlock::instructions {

struct NoDevice : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct DeviceFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Device {
  std::string name;
  int capability = 0;
  int code_capability = 0;  ///< For which the running code was compiled.
};

inline bool can_run(const Device& device, const Form& form) {
  return form.family.capability <= device.code_capability;
}

/// Throws NoDevice, also if the program has no code for it.
Device find_device();

/// Gives `form.family.threads` results for each case. Throws DeviceFailure.
std::vector<Bits> run(const Form& form, std::span<const Operands> cases);

}  // namespace driftlock::instructions
