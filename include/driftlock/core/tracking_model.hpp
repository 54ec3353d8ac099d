#pragma once

// The settings and the fixed numbers of sector tracking, which docs/tracking.md describes.

#include <driftlock/core/geometry.hpp>
#include <driftlock/core/settings.hpp>

namespace driftlock {

/// The settings that sector tracking reads, as one value for kernels and formulas.
///
/// While tracking, side C is mirrored in z so that both sides fill 0 <= z <= the active length.
/// Negation is exact, so this changes no bit; `unmirror` undoes it for the results.
///
/// The defaults of some settings assume ALICE's rows. For another detector, this has them scaled.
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

  DetectorShape shape;
  /// The fewest hits of a stiff, a bent and a curled track. `minimum_hits` chooses among them.
  std::uint32_t fewest_stiff_hits, fewest_bent_hits, fewest_curled_hits;

  bool continuous;  ///< False for a triggered frame.
  float field;      ///< In GeV/c per cm. A track's curvature is -field * q/pT.
  float nominal_q;  ///< The factor from |q/pT| to the one that bends as much in the nominal field.
};

// The numbers that follow are all O2's.

/// A link joins hits this many rows apart, so even and odd rows form separate chains.
inline constexpr std::uint32_t kLinkRows = 2;
/// The cost of a hit's two links must be below this many cm^2, times the sum of their squared
/// lengths in x.
inline constexpr float kMaxKink = 36;

/// A track with at least this many hits is *settled*. The seed fit then uses the track's own
/// direction and tests each hit against a window, and a hit's variance includes the field cage's.
inline constexpr std::uint32_t kSettledHits = 10;
/// At this many hits a continuous-time track estimates its z offset again.
inline constexpr std::uint32_t kAnchorHits = 8;
/// The half-widths of the windows in the seed fit and in a search, in standard deviations.
inline constexpr float kSeedWindowSigmas = 3.5F;
inline constexpr float kSearchWindowSigmas = 7;
/// A transport or a rotation fails if it would take |sin(phi)| above this.
inline constexpr float kMaxSinPhi = 0.999F;
/// The tighter limit for the transport in a search, and for every Kalman update.
inline constexpr float kMaxSinPhiInSearch = 0.99F;
/// An extrapolated track must come within the neighbouring sector in at most this many rows.
inline constexpr std::uint32_t kMaxEntrySteps = 9;

}  // namespace driftlock
