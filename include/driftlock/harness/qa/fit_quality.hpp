#pragma once

// Scores the χ² and the dE/dx of merged tracks. docs/quality.md has the definitions.

#include <driftlock/harness/qa/plots.hpp>

namespace driftlock::harness {

/// Of χ²/ndf. A value that is not finite makes the figures NaN.
struct Chi2Quality {
  std::size_t tracks = 0;
  double mean = 0, spread = 0;  ///< Of all values.
  double core_spread = 0;       ///< The width of their Gaussian core.
  double expected_spread = 0;   ///< What the tracks' degrees of freedom imply.
};

// Each of the functions below adds its plots to `plots`, unless that is null.

/// Of the tracks in `quality.measured`. Without any, the figures are NaN.
Chi2Quality score_chi2(const MergedTracks& tracks, const TrackQuality& quality,
                       Plots* plots = nullptr);

/// Of `dedx_total`, for pions of 0.4 to 0.6 GeV/c.
struct DedxQuality {
  std::size_t tracks = 0;
  double mean = 0;             ///< Of all values, in ADC counts per cm.
  double resolution = 0;       ///< Their standard deviation over their mean.
  double core_resolution = 0;  ///< The same for their Gaussian core.
};

/// Of the tracks in `quality.measured`. With fewer than two such pions, the figures are NaN.
DedxQuality score_dedx(const MergedTracks& tracks, const TrackQuality& quality, const Truth& truth,
                       Plots* plots = nullptr);

}  // namespace driftlock::harness
