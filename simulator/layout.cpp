#include "simulator/layout.hpp"

#include <cmath>

namespace driftlock::simulator {

Layout::Layout(const DetectorSettings& settings) : Detector(settings) {
  constexpr double kStepsPerRow = 0.75;
  constexpr double kShortestStepCm = 0.25;
  for (std::uint32_t i = 0; i < rows; ++i) {
    const RowGeometry& g = row[i];
    if (has_gap_before(i)) add_band(kRows, g.x_cm - g.pad_height_cm / 2);
    add_band(i, g.x_cm + g.pad_height_cm / 2);
    longest_step_cm_ =
        std::clamp(g.pad_height_cm / kStepsPerRow, kShortestStepCm, longest_step_cm_);
  }
  last_slot_ = static_cast<float>(band_of_slot_.size());
  band_of_slot_.push_back(bands_.size());
  bands_.push_back({kRows, INFINITY, INFINITY});
}

bool Layout::has_gap_before(std::uint32_t index) const {
  constexpr float kLeastGapCm = 0.005F;
  if (index == 0) return true;
  const RowGeometry& before = row[index - 1];
  const RowGeometry& own = row[index];
  return own.x_cm - before.x_cm > (own.pad_height_cm + before.pad_height_cm) / 2 + kLeastGapCm;
}

void Layout::add_band(std::uint32_t index, float end_cm) {
  // An edge that only rounding keeps from the end of a slot lies on it, as all of ALICE's do.
  constexpr float kRoundingSlots = 0.02F;
  float end_slot = std::max(end_cm * kSlotsPerCm, 0.0F);
  if (std::fabs(end_slot - std::round(end_slot)) < kRoundingSlots) end_slot = std::round(end_slot);
  band_of_slot_.resize(static_cast<std::size_t>(std::ceil(end_slot)), bands_.size());
  bands_.push_back({index, end_cm, end_slot});
}

}  // namespace driftlock::simulator
