#pragma once

// Sector tracks that are made without tracking, so that a claim about merging can choose them.

#include "property-tests/generators/flight.hpp"

#include <functional>

namespace driftlock::gen {

struct Segment {
  ClusterList clusters;  ///< In one sector, by ascending row.
  float q_over_pt;       ///< As if it flew outward.
};

/// Cuts a flight where it turns or changes sector, and after as many clusters as `length` says.
/// Pieces of fewer than four are dropped.
std::vector<Segment> segments_of(const Flight& flight, const RunSettings& run,
                                 const std::function<int()>& length,
                                 const Detector& detector DRIFTLOCK_OR_ALICE);

/// Gives the frame the segments' clusters, and a local track for each segment.
void place_segments(std::vector<Segment> segments, Frame& frame);

}  // namespace driftlock::gen
