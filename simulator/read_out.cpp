// The builders of a detector match its pad response and its gain to its pads. This does the same
// for a detector that is given only by its sizes.

#include "simulator/model.hpp"

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

/// The square of a cloud's width after half of the drift.
double diffused_cm2(float diffusion, const Settings& settings) {
  return double{diffusion} * diffusion * settings.detector.drift_length / 2;
}

/// The peak charge that a minimum-ionising particle leaves in a row after half of the drift, for a
/// gain of 1 and up to a constant.
double peak_in(const RowGeometry& row, const Settings& settings) {
  constexpr double kPulseWidthBins = 0.45;
  const SimSettings& sim = settings.sim;
  const double across_cm2 =
      diffused_cm2(sim.diffusion[0], settings) + double{sim.pad_response} * sim.pad_response;
  const double pad_cm = row.pad_width_cm;
  const double pulse_cm = kPulseWidthBins * settings.run.drift_per_bin;
  const double on_pad = pad_cm / std::sqrt(pad_cm * pad_cm + 2 * portable::kPi * across_cm2);
  const double in_bin =
      pulse_cm / std::sqrt(pulse_cm * pulse_cm + diffused_cm2(sim.diffusion[1], settings));
  return row.pad_height_cm * on_pad * in_bin;
}

/// What is missing for a cloud to be as wide, counted in the widest pads, as it is in ALICE.
double matched_response_cm(const Settings& settings, const Detector& detector) {
  constexpr double kCloudWidthPads = 0.38;
  const double wanted_cm =
      kCloudWidthPads * std::ranges::max(detector.row, {}, &RowGeometry::pad_width_cm).pad_width_cm;
  const double diffused = diffused_cm2(settings.sim.diffusion[0], settings);
  return std::sqrt(std::clamp(wanted_cm * wanted_cm - diffused, 0.0, 1.0));
}

/// It lifts the weakest row to ALICE's weakest, but leaves the strongest far from saturation. All
/// chambers share it, so that their charges per cm can be compared.
double matched_gain_factor(const Settings& settings, const Detector& detector) {
  constexpr double kMostPeakRatio = 12;
  constexpr double kMostFactor = 30;
  const double in_alice = peak_in(Detector().row[0], {});
  double weakest = INFINITY;
  double strongest = 0;
  for (std::uint32_t row = 0; row < detector.rows; ++row) {
    const double peak = peak_in(detector.row[row], settings) / in_alice;
    weakest = std::min(weakest, peak);
    strongest = std::max(strongest, peak);
  }
  return std::min({std::max(1 / weakest, 1.0), kMostPeakRatio / strongest, kMostFactor});
}

float in_hundredths(double value) { return static_cast<float>(std::round(100 * value) / 100); }

}  // namespace

void match_read_out(Settings& settings) {
  const Detector detector(settings.detector);
  if (detector.is_alice) return;
  SimSettings& sim = settings.sim;
  const SimSettings usual;
  if (sim.pad_response == usual.pad_response)
    sim.pad_response = in_hundredths(matched_response_cm(settings, detector));
  if (sim.gain != usual.gain) return;
  const double factor = matched_gain_factor(settings, detector);
  for (float& gain : sim.gain) gain = in_hundredths(gain * factor);
}

}  // namespace driftlock::simulator
