#pragma once

#include "src/checker/tests/instructions/types.hpp"

#include <array>
#include <map>
#include <string>

namespace driftlock::instructions {

/// One instruction with its modifiers and types.
struct Form {
  std::string name;  ///< The instruction, and after a space whatever else sets the form apart.
  Family family{};
  int index = 0;
  Type result;
  std::array<Type, 4> operands;
};

const std::map<std::string, Form>& all_forms();

std::string hexadecimal(Bits bits);

/// The form, its operands and, where threads work together, the thread.
std::string describe(const Form& form, const Operands& operands, std::size_t thread);

}  // namespace driftlock::instructions
