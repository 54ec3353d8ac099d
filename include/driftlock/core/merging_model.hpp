#pragma once

// The settings and limits that all implementations of docs/merging.md share.

#include <driftlock/core/merged_tracks.hpp>
#include <driftlock/core/tracking_model.hpp>

namespace driftlock {

/// The settings that the merger reads, as one value for kernels and formulas. Like sector tracking,
/// it works with side C mirrored in z.
struct MergingModel {
  explicit MergingModel(const Settings& settings);

  TrackingModel tracking;
  MergeSettings merge;
  FitSettings fit;
  TubeSettings tube;
  DedxSettings dedx;

  /// With fewer fitted clusters, a segment chooses no partner and is not chosen.
  std::uint32_t min_segment_hits;
  bool has_field;  ///< Whether the field is strong enough to measure a momentum.
};

// The places in the list `fit.error`.
inline constexpr std::size_t kFitErrorConstant = 0;
inline constexpr std::size_t kFitErrorStatistical = 1;
inline constexpr std::size_t kFitErrorAngular = 2;
inline constexpr std::size_t kFitErrorOverlap = 3;
// The places in `fit.flagError`.
inline constexpr std::size_t kFlagErrorSplitPad = 0;
inline constexpr std::size_t kFlagErrorSplitTime = 1;
inline constexpr std::size_t kFlagErrorEdge = 2;
inline constexpr std::size_t kFlagErrorSingle = 3;
// The places in `fit.errorScale`.
inline constexpr std::size_t kLowestErrorScale = 0;
inline constexpr std::size_t kHighestErrorScale = 1;
// The places in `merge.looperCost`.
inline constexpr std::size_t kCostOfAnyChoice = 0;
inline constexpr std::size_t kCostOfMutualChoice = 1;
// The places in `tube.column`, `fit.maxResidual`, `fit.loneWidth2` and `fit.commonError`.
inline constexpr std::size_t kFitAxisY = 0;
inline constexpr std::size_t kFitAxisZ = 1;

/// The fit of a segment or of a whole leg: its states at both ends, each in its own sector's frame.
struct LegFit {
  TrackState inner, outer;
  std::uint32_t inner_sector, outer_sector;
  std::uint32_t fitted;  ///< How many clusters the last pass accepted.
};

// The limits below are our own choice, unless a comment names O2.

/// Step 1 fits a segment outward and back once, as O2 does.
inline constexpr int kSegmentRounds = 1;
/// A track may fall this far short of a sector track's minimum length by rejecting clusters, as in
/// O2.
inline constexpr std::uint32_t kSpareHits = 2;
/// Two pieces of one particle's path lie at most this far apart in z, which is ALICE's drift
/// length.
inline constexpr float kMaxPartnerZCm = 250;
/// Segments on either side of the electrode may overlap by this much in x.
inline constexpr float kElectrodeOverlapCm = 5;
/// A segment heads for the electrode if its mirrored dz/ds is below this. The limit lies a little
/// above 0, so that a flat track passes in spite of its error.
inline constexpr float kElectrodeSlope = 0.02F;
/// In a triggered frame the segment must also end within this distance of the electrode, as in O2.
inline constexpr float kElectrodeReachCm = 10;

/// The extension of a leg ends when more than this many rows have passed without a cluster. That
/// gets it over the gap between two sectors.
inline constexpr int kMaxExtensionGap = 6;

/// The corrections of one kind of charge in one chamber.
struct ChargeCorrection {
  float lost_charge, angle, drift, chamber;
};

DRIFTLOCK_HOST_DEVICE constexpr ChargeCorrection charge_correction(const DedxSettings& dedx,
                                                                   bool of_peaks,
                                                                   std::uint32_t chamber) {
  const Floats3& terms = of_peaks ? dedx.peak_correction : dedx.total_correction;
  return {terms[0], terms[1], terms[2],
          (of_peaks ? dedx.peak_chambers : dedx.total_chambers)[chamber]};
}

/// dE/dx samples are whole numbers of 1/8 ADC count per cm, so that the order in which they are
/// added changes no sum.
inline constexpr float kSampleUnits = 8;
inline constexpr int kSampleBits = 16;
/// `dedx.low` and `dedx.high` count in 128ths of a track's samples, as in O2.
inline constexpr int kDedxCutBits = 7;
inline constexpr int kDedxCutUnits = 1 << kDedxCutBits;

}  // namespace driftlock
