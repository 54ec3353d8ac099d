#pragma once

// Scores what becomes of loopers and slow secondaries: whether they are found, whether their legs
// are joined, and whether compression drops their clusters. docs/quality.md has the definitions.

#include <driftlock/harness/qa/plots.hpp>

namespace driftlock::harness {

/// For each crossing, whether its particle has turned back through the rows before it.
std::vector<bool> later_leg_crossings(const Truth& truth);

/// Each is the share of the particles with enough crossings that own a good track.
struct SlowParticleQuality {
  Tally loopers, secondaries_below_20_mev, secondaries_20_to_50_mev;
};

// Each of the functions below adds its plots to `plots`, unless that is null.

SlowParticleQuality score_slow_particles(const TrackQuality& quality, const Truth& truth,
                                         Plots* plots = nullptr);

struct LegQuality {
  /// Of the particles with three or more tracks, those with exactly one primary leg among them, and
  /// those of which all other tracks also name that leg.
  Tally joined, whole;
  /// Of all later legs, those whose primary leg has another owner.
  Tally wrong_joins;
};

LegQuality score_legs(const MergedTracks& tracks, const Truth& truth, const ClusterTruth& matches,
                      Plots* plots = nullptr);

/// Each is the share of such clusters that the stream lacks.
struct RejectionQuality {
  Tally all, removable, wanted;
};

/// `kept` are the ids of the clusters that the stream holds.
RejectionQuality score_rejection(const Clusters& clusters, ConstSpan<ClusterId> kept,
                                 const Truth& truth, Plots* plots = nullptr,
                                 const Detector& detector = {});

}  // namespace driftlock::harness
