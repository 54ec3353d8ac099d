#pragma once

// What the networks should make of each peak. docs/training.md has the rules.

#include <driftlock/harness/qa/row_crossings.hpp>
#include "src/io/table.hpp"

namespace driftlock::harness {

enum class PeakKind : std::uint8_t { kNoise, kLooper, kSingle, kOverlapping };

struct PeakTruth {
  PeakKind kind = PeakKind::kNoise;
  /// Of a single peak's particle, or of the two with the most charge; else kNoIndex and zeros.
  std::array<std::uint32_t, 2> particles{kNoIndex, kNoIndex};
  std::array<float, 2> pt_gev{};
  std::array<nn::Estimate, 2> estimates{};
};

class PeakLabeller {
 public:
  /// The truth must outlast it.
  PeakLabeller(const Truth& truth, const Detector& detector);

  /// For all the peaks of a row, given all its signals in the order of the particles.
  [[nodiscard]] std::vector<PeakTruth> label(std::uint32_t global_row, ConstSpan<nn::Peak> peaks,
                                             ConstSpan<Signal> signals) const;

 private:
  const Truth& truth_;
  RowCrossings crossings_;
  std::vector<bool> is_looping_;  ///< By crossing.
};

/// The peaks' places, their truth and their windows, from a frame with these settings.
io::Table training_table(const nn::Peaks& peaks, const std::vector<PeakTruth>& truths,
                         const SimSettings& sim);

}  // namespace driftlock::harness
