#pragma once

// How the cluster builder takes up the peaks of another peak finder.

#include "reference/clustering/row_image.hpp"
#include "src/core/noisy_pads.hpp"

namespace driftlock::reference {

/// Where a tile lies in its row.
struct TileExtent {
  std::int32_t first_bin, end_bin;  ///< Of the bins that it owns.
  std::uint32_t fragment;
  const std::optional<NoisySince>& noisy;
};

/// Replaces the first `count` of `peaks`, which step 5 has found in the tile and its halo, by the
/// task's given peaks, and returns their number. They are places in an image that starts at
/// `origin`.
///
/// A given peak is one for the fragment that owns it. Where the halo lies in a fragment with other
/// noisy pads, that says nothing of what the tile's fragment sees there, so the found peaks stay.
std::uint32_t take_given_peaks(const RowTask& task, const TileExtent& extent, std::int32_t origin,
                               std::int32_t* peaks, std::uint32_t count);

/// Throws InputError for the first peak whose charge is 0 after step 2, since it has no centre.
void refuse_empty_peaks(const PeakCells& peaks, const Digits& digits,
                        const Calibration& calibration, const Detector& detector);

}  // namespace driftlock::reference
