#pragma once

#include "src/checker/tests/instructions/form.hpp"

namespace driftlock::instructions {

/// What the PTX manual allows as the result of an `.approx` or `.full` instruction.
struct Allowance {
  double exact = 0;
  double error = 0;  ///< It is infinite where the manual gives no bound.
  bool is_met = false;
};

bool is_approximate(const Form& form);

/// Judges `result` against the host's arithmetic in double precision.
Allowance allowance_for(const Form& form, const Operands& operands, Bits result);

}  // namespace driftlock::instructions
