#pragma once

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

  bool has_field;  ///< Enough of one to measure a momentum.
};

/// A fit of a segment or of a whole leg, at both ends. Each state is in its own sector's frame.
struct LegFit {
  TrackState inner, outer;
  std::uint32_t inner_sector, outer_sector;
  std::uint32_t fitted;  ///< Clusters that the last pass accepted.
};

/// A segment is fitted outward and back once.
inline constexpr int kSegmentRounds = 1;
/// With fewer fitted clusters, a segment chooses no partner and is not chosen.
inline constexpr std::uint32_t kMinSegmentHits = 8;
/// A track may fall this far short of a sector track's minimum length by rejecting clusters.
inline constexpr std::uint32_t kSpareHits = 2;
/// Two pieces of one particle's way lie no further apart in z.
inline constexpr float kMaxPartnerZCm = kPadPlaneZCm;
/// Segments on either side of the electrode may overlap by this much in x.
inline constexpr float kElectrodeOverlapCm = 5;
/// A segment heads for the electrode if its mirrored dz/ds is below this.
inline constexpr float kElectrodeSlope = 0.02F;
/// In a triggered frame it must also end within this distance of it.
inline constexpr float kElectrodeReachCm = 10;

/// dE/dx samples are whole numbers of 1/8 ADC count per cm, so that their sums have no order.
inline constexpr float kSampleUnits = 8;
inline constexpr int kSampleBits = 16;

}  // namespace driftlock
