#pragma once

// What users' properties have, and the private helpers that ours need as well.

#include <driftlock/properties/stage_test.hpp>
#include "src/testing/support.hpp"
#include "src/verify/compare/comparison.hpp"
