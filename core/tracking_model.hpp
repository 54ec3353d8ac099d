#pragma once

#include <driftlock/core/geometry.hpp>
#include <driftlock/core/settings.hpp>

namespace driftlock {

/// The settings that sector tracking reads, as one value for kernels and formulas.
///
/// While tracking, side C is mirrored in z so that both sides fill 0 <= z <= kActiveLengthCm.
/// Negation is exact, so this changes no bit; `unmirror` undoes it for the results.
struct TrackingModel {
  explicit TrackingModel(const Settings& settings);

  RunSettings run;
  LinkSettings link;
  FollowSettings follow;
  TrackSettings track;
  ErrorSettings error;
  TimeSettings time;
  SelectSettings select;
  ExtendSettings extend;

  bool continuous;
  float field;      ///< Curvature is -field * q/pT.
  float nominal_q;  ///< Turns |q/pT| into the one that bends as much in the nominal field.
};

/// Links skip a row, so even and odd rows seed on their own.
inline constexpr std::uint32_t kLinkRows = 2;
/// A link's squared kink must be below this, times the sum of the squared distances in x.
inline constexpr float kMaxKink = 36;

/// From this many hits a track is trusted: it steers the seed fit and feels the field cage.
inline constexpr std::uint32_t kSettledHits = 10;
/// At this many hits a continuous-time track estimates its collision time again.
inline constexpr std::uint32_t kAnchorHits = 8;
inline constexpr float kSeedWindowSigmas = 3.5F;
inline constexpr float kSearchWindowSigmas = 7;
inline constexpr float kMaxSinPhi = 0.999F;
inline constexpr float kMaxSinPhiInSearch = 0.99F;
/// Rows that an extrapolated track may take to come within the neighbouring sector.
inline constexpr std::uint32_t kMaxEntrySteps = 9;

}  // namespace driftlock
