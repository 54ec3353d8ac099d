#pragma once

#include <driftlock/core/frame.hpp>

namespace driftlock::harness {

/// Throws InputError if `wanted` differs from the conditions that made a result which the stages
/// will not redo. The change would otherwise have no effect, and yet be stored beside that result.
/// `kept` is the input, called `name`, with its own conditions.
void refuse_contradicting_kept_results(Frame kept, const std::string& name,
                                       const Conditions& wanted, const std::vector<Stage>& stages);

}  // namespace driftlock::harness
