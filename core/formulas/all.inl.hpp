// Included inside a namespace, once per number vocabulary; see core/formulas.hpp. Later files use
// earlier ones.

#include <driftlock/core/formulas/math.inl.hpp>

#include <driftlock/core/formulas/helix.inl.hpp>
#include <driftlock/core/formulas/kalman.inl.hpp>
#include <driftlock/core/formulas/moments.inl.hpp>

#include <driftlock/core/formulas/hits.inl.hpp>
#include <driftlock/core/formulas/predictor.inl.hpp>
