#pragma once

#include "src/checker/tests/instructions/form.hpp"

#include <vector>

namespace driftlock::instructions {

/// Every pair of edge values of the first two operands, and then random values. The same form gets
/// the same cases on every machine.
std::vector<Operands> cases_of(const Form& form);

}  // namespace driftlock::instructions
