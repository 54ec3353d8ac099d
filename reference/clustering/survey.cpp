// Step 5 of docs/neural.md, which is done while a tile's image is still at hand.

#include "reference/clustering/survey.hpp"

#include <driftlock/core/formulas.hpp>
#include "reference/clustering/labels.hpp"

namespace driftlock::reference {
namespace {

using formulas::kChargeUnits;

/// The split counts of step 7 of docs/clustering.md.
void count_splits(const std::int32_t* centre, int bridge_threshold, SurveyedPeak& peak) {
  for (std::int32_t time = -2; time <= 2; ++time) {
    for (std::int32_t pad = -2; pad <= 2; ++pad) {
      const std::int32_t cell = centre[time * kStride + pad];
      if (sharers_of(cell) < 2) continue;
      const bool is_member = (std::abs(pad) < 2 && std::abs(time) < 2) ||
                             ((cell & cell_bits::kInnerPeaks) == 0 &&
                              share_of(centre[sign_of(time) * kStride + sign_of(pad)]) >
                                  bridge_threshold * kChargeUnits);
      if (is_member && pad != 0) ++peak.split_pad;
      if (is_member && time != 0) ++peak.split_time;
    }
  }
}

/// Step 5, outline. `centre` points to the peak's cell in the image, and `place` is its place in
/// the row.
SurveyedPeak survey_peak(const std::int32_t* centre, std::int32_t place, const Settings& settings) {
  const auto value = [&](std::int32_t pad, std::int32_t time) {
    return value_of(centre[time * kStride + pad], settings.nn.share_first);
  };
  const std::int32_t corners = value(-1, -1) + value(1, -1) + value(-1, 1) + value(1, 1);
  SurveyedPeak peak{.cell = make_cell(place / kStride, place % kStride),
                    .charge = static_cast<std::uint16_t>(charge_of(*centre)),
                    .one_pad = corners + value(-1, 0) + value(1, 0) == 0,
                    .one_bin = corners + value(0, -1) + value(0, 1) == 0,
                    .left_has_count = value(-1, 0) >= kChargeUnits,
                    .right_has_count = value(1, 0) >= kChargeUnits};
  if (settings.nn.split_flags) count_splits(centre, settings.cluster.bridge_threshold, peak);
  return peak;
}

}  // namespace

void survey_tile(const RowTask& task, const FinishedTile& tile, RowSurvey& survey) {
  const Settings& settings = task.conditions.settings;
  survey.values.reserve(tile.row_places.size());
  for (const std::int32_t place : tile.own_places)
    survey.values.push_back(value_of(tile.image[place - tile.origin], settings.nn.share_first));

  const FoundCluster* found = tile.found.begin();
  for (const std::int32_t place : tile.peaks) {
    const std::int32_t* centre = tile.image + place;
    SurveyedPeak& peak =
        survey.peaks.emplace_back(survey_peak(centre, place + tile.origin, settings));
    if (found != tile.found.end() && found->source == place) peak.classical = (found++)->record;
    if (settings.cluster.labels)
      collect_labels(task, centre, place + tile.origin, tile.row_places, survey.labels);
  }
}

}  // namespace driftlock::reference
