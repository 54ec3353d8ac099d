#pragma once

// What the classical search for peaks hands to the neural cluster finder.

#include <driftlock/reference/clustering/row_image.hpp>

namespace driftlock::reference {

struct SurveyedPeak {
  Cell cell;
  std::uint16_t charge;
  std::uint8_t split_pad, split_time;  ///< Counts of shared members.
  /// Whether no inner cell on another pad, or in another time bin, has a value.
  bool one_pad, one_bin;
  /// Whether the cells beside it have a whole ADC count.
  bool left_is_lit, right_is_lit;
  /// What the classical finder makes of it, unless a cut drops that.
  std::optional<Cluster> classical;
};

struct RowSurvey {
  /// For each digit its charge or, with `nn.shareFirst`, its share.
  std::vector<std::uint16_t> values;
  std::vector<SurveyedPeak> peaks;
  Lists labels = Lists::none();  ///< By peak, with `cluster.labels`.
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
