#pragma once

// Holds the fitted errors of merged tracks against truth. docs/quality.md has the definitions.

#include <driftlock/harness/qa/quality.hpp>

namespace driftlock::harness {

inline constexpr std::array<const char*, 5> kPullNames{"y", "z", "sin_phi", "dz_ds", "q_over_pt"};

struct Pull {
  double mean, width;  ///< Of the Gaussian core.
  double rms;          ///< Of all values.
  double outside;      ///< The share of the values outside the core.
};

/// The Gaussian that describes the values within three of its widths. There must be some.
/// If one of them is not finite, all its members are NaN.
Pull describe_pulls(const std::vector<double>& values);

/// A track's parameters and its particle's, in the order of kPullNames.
struct FitAgainstTruth {
  std::uint32_t particle;
  std::array<double, kPullNames.size()> fitted, expected, pull;
};

/// Of the tracks in `quality.measured` whose particles reach their plane.
std::vector<FitAgainstTruth> fits_against_truth(const MergedTracks& tracks,
                                                const TrackQuality& quality, const Truth& truth,
                                                const RunSettings& run,
                                                const Detector& detector DRIFTLOCK_OR_ALICE);

/// A unit Gaussian has fewer than one value in a million beyond this.
inline constexpr double kPullTail = 5;

struct Pulls {
  std::size_t tracks;
  std::array<Pull, kPullNames.size()> parameters;
  /// How many values of each are not within kPullTail of 0.
  std::array<std::size_t, kPullNames.size()> tails{};
  /// The tracks that have no pulls, because their particle does not reach their plane.
  std::size_t left_out = 0;
};

/// Of the tracks in `quality.measured` whose particles reach their plane, if there are any.
std::optional<Pulls> score_pulls(const MergedTracks& tracks, const TrackQuality& quality,
                                 const Truth& truth, const RunSettings& run,
                                 const Detector& detector DRIFTLOCK_OR_ALICE);

}  // namespace driftlock::harness
