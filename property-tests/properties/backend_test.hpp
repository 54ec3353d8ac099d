#pragma once

// What users' properties have, and the private helpers that ours need as well.

#include <driftlock/properties/stage_test.hpp>
#include "src/testing/support.hpp"
#include "src/verify/compare/comparison.hpp"

namespace driftlock::test {

/// Inside a property: a generated detector, whose oddities count towards the coverage.
inline DetectorSettings draw_detector(EveryBackend& test) {
  const DetectorSettings settings = *gen::detector();
  const Detector detector(settings);
  test.cover("an odd number of sectors a side", 20, detector.sectors_per_side % 2 == 1);
  test.cover("at most 24 rows", 15, detector.rows <= 24);
  test.cover("a row of 250 pads", 20, detector.widest_row_pads == kMostPadsInRow);
  test.cover("a single chamber", 10, detector.chamber_start[1] == detector.rows);
  return settings;
}

}  // namespace driftlock::test
