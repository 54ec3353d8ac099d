#pragma once

#include <driftlock/core/backend.hpp>

namespace driftlock::harness {

/// With `nn.enabled`: takes the shipped models if there are none, gives each the engine that
/// `nn.engine` names, and throws InputError unless they fit the settings.
void resolve_models(Conditions& conditions);

/// The same conditions with the built-in engine, if that can evaluate all the models.
Conditions with_built_in_engine(Conditions conditions);

}  // namespace driftlock::harness
