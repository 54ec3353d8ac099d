#pragma once

// The steps of merging, in order. docs/merging.md has the rules that they follow.

#include <driftlock/reference/merging/leg.hpp>

namespace driftlock::reference {

/// For each leg its sector tracks, the longest first. `segments` has each sector track's own fit,
/// with no fitted cluster if it is not to be matched.
Lists group_segments(const SectorTracks& tracks, ConstSpan<LegFit> segments,
                     const MergingModel& model);

/// Chains the legs of loopers, and gives each its number and its primary leg.
void number_legs(ConstSpan<const Leg*> legs, const MergingModel& model, Span<MergedTrack> tracks);

/// For each cluster the winning claim.
HostArray<std::uint32_t> attach_clusters(const MergerInput& input, ConstSpan<const Leg*> legs,
                                         ConstSpan<MergedTrack> tracks);

}  // namespace driftlock::reference
