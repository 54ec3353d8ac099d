#pragma once

#include <driftlock/core/frame.hpp>

namespace driftlock::harness {

/// A setting or a map that only a stage that is not run would heed must not pass in silence, nor be
/// recorded beside the old results. Throws InputError for one. `kept` is the input, called `name`,
/// with its own conditions.
void refuse_idle_conditions(Frame kept, const std::string& name, const Conditions& wanted,
                            const std::vector<Stage>& stages);

}  // namespace driftlock::harness
