#pragma once

#include <driftlock/core/geometry.hpp>

#include <algorithm>
#include <vector>

namespace driftlock::simulator {

/// A detector, with its rows and the gaps around them as bands in x, which share their edges.
class Layout : public Detector {
 public:
  explicit Layout(const DetectorSettings& settings);

  [[nodiscard]] std::uint32_t band_at(float x_cm) const {
    const float slot = std::clamp(x_cm * kSlotsPerCm, 0.0F, last_slot_);
    std::uint32_t band = band_of_slot_[static_cast<std::size_t>(slot)];
    while (slot >= bands_[band].end_slot) ++band;
    return band;
  }
  /// kRows for a gap.
  [[nodiscard]] std::uint32_t row_of(std::uint32_t band) const { return bands_[band].row; }
  /// Of any band but the first.
  [[nodiscard]] float lower_edge(std::uint32_t band) const { return bands_[band - 1].end_cm; }
  /// The first row has one too.
  [[nodiscard]] bool has_gap_before(std::uint32_t index) const;

  /// Of a flight's transverse path. A particle changes sector only between steps, so they are short
  /// where the rows are thin.
  [[nodiscard]] double longest_step_cm() const { return longest_step_cm_; }

 private:
  struct Band {
    std::uint32_t row;
    float end_cm, end_slot;
  };

  static constexpr float kSlotsPerCm = 40;

  void add_band(std::uint32_t index, float end_cm);

  std::vector<Band> bands_;
  /// The band in which each slot starts. The last slot lies beyond the rows.
  std::vector<std::uint16_t> band_of_slot_;
  float last_slot_ = 0;
  double longest_step_cm_ = 1;
};

}  // namespace driftlock::simulator
