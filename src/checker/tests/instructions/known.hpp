#pragma once

// Results that follow from the PTX manual. They were worked out, and not recorded from any device.

#include "src/checker/tests/instructions/form.hpp"

#include <vector>

namespace driftlock::instructions {

struct Known {
  const Form* form = nullptr;
  Operands operands{};
  unsigned thread = 0;
  Bits result = 0;
};

std::vector<Known> known_results();

// A line of these tables is a comment after #, or reads "FORM: CASE; CASE". A case is "OPERANDS =
// RESULT" in hexadecimal, and where threads work together "OPERANDS @ THREAD = RESULT".
std::string_view known_integers();
std::string_view known_floats();
std::string_view known_memory_and_collectives();

}  // namespace driftlock::instructions
