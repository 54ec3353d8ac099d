#pragma once

// The arithmetic that the reference and the kernels share. Each formula is a template on its number
// type and fixes one order of IEEE operations, so a float on a GPU thread and a SIMD lane give the
// same bits.

#include <driftlock/core/formulas/helix.inl.hpp>
#include <driftlock/core/formulas/hits.inl.hpp>
#include <driftlock/core/formulas/kalman.inl.hpp>
#include <driftlock/core/formulas/math.inl.hpp>
#include <driftlock/core/formulas/moments.inl.hpp>
#include <driftlock/core/formulas/predictor.inl.hpp>
