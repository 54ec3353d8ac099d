#include <driftlock/core/merging_model.hpp>

#include "src/core/detector/scaled_settings.hpp"

#include <cmath>

namespace driftlock {
namespace {

/// A field this weak counts as none, as in sector tracking, which takes the value from O2.
constexpr float kNegligibleMergingFieldKg = 0.1F;
/// A sector track in ALICE has at least 10 hits by default, so a segment may lose two.
constexpr std::uint32_t kMinSegmentHits = 8, kLeastSegmentHits = 5;

}  // namespace

MergingModel::MergingModel(const Settings& settings)
    : tracking(settings),
      merge(settings.merge),
      tube(settings.tube),
      min_segment_hits(Detector(settings.detector).scaled_rows(kMinSegmentHits, kLeastSegmentHits)),
      has_field(std::fabs(settings.run.bz) > kNegligibleMergingFieldKg) {
  const Settings scaled = scaled_to_detector(settings);
  fit = scaled.fit;
  dedx = scaled.dedx;
}

}  // namespace driftlock
