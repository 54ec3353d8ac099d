#pragma once

// A survey is what steps 1 to 6 of docs/clustering.md hand to the neural finder for one row: each
// digit's value, and each peak with its outline (step 5 of docs/neural.md).

#include "reference/clustering/row_image.hpp"

namespace driftlock::reference {

struct SurveyedPeak {
  Cell cell;
  std::uint16_t charge;
  std::uint8_t split_pad, split_time;  ///< The split counts.
  /// Whether all inner cells on other pads have the value 0, and whether all in other bins have.
  bool one_pad, one_bin;
  /// Whether the cells one pad below and above the peak have a value of at least one ADC count.
  bool left_has_count, right_has_count;
  /// The classical finder's cluster, unless a cut drops it.
  std::optional<Cluster> classical;
};

struct RowSurvey {
  /// For each digit its charge or, with `nn.shareFirst`, its share.
  std::vector<std::uint16_t> values;
  std::vector<SurveyedPeak> peaks;
  Lists labels = Lists::none();  ///< Each peak's truth labels, if `cluster.labels` is on.
};

/// A tile whose sharing counts are complete, and what it owns.
struct FinishedTile {
  const std::int32_t* image;
  std::int32_t origin;                 ///< The place in the row of image cell 0.
  ConstSpan<std::int32_t> row_places;  ///< Of all the row's digits.
  ConstSpan<std::int32_t> own_places;  ///< Those of them that the tile owns.
  ConstSpan<std::int32_t> peaks;       ///< Places in the image.
  ConstSpan<FoundCluster> found;
};

/// Appends the tile's digits and peaks.
void survey_tile(const RowTask& task, const FinishedTile& tile, RowSurvey& survey);

}  // namespace driftlock::reference
