#pragma once

// The formulas of steps 5 to 12 of docs/tracking.md that a track needs only once or twice, and that
// are therefore not vectorised.

#include <driftlock/core/formulas.hpp>
#include <driftlock/core/sector_output.hpp>

#include <array>
#include <bit>

namespace driftlock::formulas {

// The places in `extend.edge`.
inline constexpr std::size_t kEdgeAtInnerEnd = 0;
inline constexpr std::size_t kEdgeAtOuterEnd = 1;

// The numbers that follow are all O2's.

/// The variance of q/pT that a seed starts with, in (c/GeV)^2. It is so large that the hits alone
/// decide the curvature.
inline constexpr float kSeedVarianceOfQ = 1000;

/// `reanchor` treats a straighter track as if it had this curvature.
inline constexpr float kAnchorMinCurvaturePerCm = 1e-4F;
/// It takes a track to come from the beam line if its sin(phi) is this close to what that implies.
inline constexpr float kAnchorSinPhiTolerance = 0.2F;

/// Above these values of `nominal_q`, in c/GeV, a track needs fewer hits.
inline constexpr float kBentTrackAboveQ = 5;
inline constexpr float kCurledTrackAboveQ = 10;
/// Each hit of a tracklet is worth kWorthOfHit, less one for each kChi2PerWorth of the tracklet's
/// chi2. The weight is the hits' worth in units that make it a large whole number.
inline constexpr float kWorthOfHit = 6;
inline constexpr float kChi2PerWorth = 500;
inline constexpr float kWeightPerWorth = 1e9F / 960;
inline constexpr float kMaxTrackletWeight = 2e9F;

/// A hit in a sector's frame, with z along the whole frame.
struct Point {
  float x, y, z;
};

/// Step 5, seed fit. The state at a seed's first hit, aimed at its second, which lies in
/// `second_row`.
DRIFTLOCK_HOST_DEVICE inline TrackState start_track(const Point& first, const Point& second,
                                                    const RowGeometry& second_row, float side,
                                                    const TrackingModel& model) {
  TrackState t{};
  t.x = first.x;
  t.y = first.y;
  t.z = model.continuous ? model.time.z_over_x * first.x : first.z;
  t.z_offset = first.z - t.z;
  const float dx = second.x - first.x;
  const Direction<float> chord = direction_of_chord(dx, second.y - first.y);
  t.sin_phi = chord.sin_phi;
  t.dz_ds = (second.z - first.z) / dx * chord.cos_phi;
  const YZ<float> variance = hit_variance(t, t.sin_phi, second_row, side, model, false);
  t.c_yy = variance.y;
  t.c_zz = variance.z;
  t.c_ss = 1;
  t.c_tt = 1;
  t.c_qq = kSeedVarianceOfQ;
  return t;
}

/// Estimates a continuous-time track's offset. A track that points back at the beam line is taken
/// to start there at z = 0. Any other is placed so that the end hit nearer to the central electrode
/// has the slope `time.zOverX`. Either way, both end hits are then kept inside the drift volume.
DRIFTLOCK_HOST_DEVICE inline void reanchor(TrackState& t, const Point& inner, const Point& outer,
                                           const TrackingModel& model) {
  if (!model.continuous) return;
  const float length = model.shape.active_length_cm;
  const Point& nearer = outer.z < inner.z ? outer : inner;
  float offset = nearer.z - model.time.z_over_x * nearer.x;

  const float radius = square_root(t.x * t.x + t.y * t.y);
  // A circle from the beam line to here turns through twice the angle of this sine.
  const float sin_half_turn =
      0.5F * radius * greater(absolute(model.field * t.q_over_pt), kAnchorMinCurvaturePerCm);
  if (sin_half_turn < 1) {
    const float sin_azimuth = t.y / radius;
    const float bend = t.x / radius * sin_half_turn;
    const float sin_phi_from_beam = sin_azimuth * direction_of(sin_half_turn).cos_phi +
                                    (t.sin_phi > sin_azimuth ? bend : -bend);
    if (absolute(t.sin_phi - sin_phi_from_beam) < kAnchorSinPhiTolerance) {
      const float z = radius * arc_over_chord(sin_half_turn) * t.dz_ds;
      offset = frame_z(t) - clamped(z, -length, length);
    }
  }
  offset = lesser(greater(offset, greater(inner.z, outer.z) - length), nearer.z);
  t.z -= offset - t.z_offset;
  t.z_offset = offset;
}

/// Raises the position variances to at least a hit's.
DRIFTLOCK_HOST_DEVICE inline void loosen(TrackState& t, const RowGeometry& row, float side,
                                         const TrackingModel& model) {
  const YZ<float> variance = hit_variance(t, t.sin_phi, row, side, model, false);
  t.c_yy = greater(t.c_yy, variance.y);
  t.c_zz = greater(t.c_zz, variance.z);
}

/// Step 7, inward search. Brings a track back to the row of the seed's end, and pulls it two thirds
/// of the way to where the seed fit had it there. Returns whether the track reaches that row.
DRIFTLOCK_HOST_DEVICE inline bool turn_around(TrackState& t, const YZ<float>& seed_end,
                                              const RowGeometry& row, float side,
                                              const TrackingModel& model) {
  if (!transport_arc(t, row.x_cm, model.field, true)) return false;
  kalman_update(t, residual_of(t, seed_end), {0.5F * t.c_yy, 0.5F * t.c_zz}, true, false);
  loosen(t, row, side, model);
  return true;
}

/// The |q/pT| that bends as much in the nominal field as the track does in the actual one.
DRIFTLOCK_FORMULA float nominal_q(const TrackState& t, const TrackingModel& model) {
  return absolute(t.q_over_pt) * model.nominal_q;
}

/// Step 8, acceptance. Tracks that bend more cross fewer rows, so they need fewer hits.
DRIFTLOCK_FORMULA std::uint32_t minimum_hits(const TrackState& t, const TrackingModel& model) {
  const float q = nominal_q(t, model);
  if (q > kCurledTrackAboveQ) return model.fewest_curled_hits;
  return q > kBentTrackAboveQ ? model.fewest_bent_hits : model.fewest_stiff_hits;
}

/// Whether all members are finite, the variances positive, and x near the chamber.
DRIFTLOCK_HOST_DEVICE inline bool is_sane(const TrackState& t,
                                          const DetectorShape& shape DRIFTLOCK_OR_ALICE) {
  // Infinity and NaN have all these bits set. Unlike std::isfinite, this test survives fast math.
  constexpr std::uint32_t kExponentBits = 0x7F800000;
  bool finite = true;
  for (const float value : std::bit_cast<std::array<float, sizeof t / sizeof(float)>>(t)) {
    finite = finite && (std::bit_cast<std::uint32_t>(value) & kExponentBits) != kExponentBits;
  }
  return finite && t.x > shape.least_sane_x_cm && t.c_yy > 0 && t.c_zz > 0 && t.c_ss > 0 &&
         t.c_tt > 0 && t.c_qq > 0;
}

/// Step 8, acceptance. A hit that several tracklets use belongs to those of greatest weight.
DRIFTLOCK_FORMULA std::uint32_t tracklet_weight(std::uint32_t hits, float chi2) {
  const float weight =
      static_cast<float>(hits) * (kWorthOfHit - chi2 / kChi2PerWorth) * kWeightPerWorth;
  return weight >= 0 && weight <= kMaxTrackletWeight ? static_cast<std::uint32_t>(weight) : 0;
}

/// Step 11, track list. Gives z its true sign again (see TrackingModel). Adding zero turns a
/// negative zero into a positive one.
DRIFTLOCK_FORMULA TrackState unmirror(TrackState t, float side) {
  t.z = t.z * side + 0.0F;
  t.dz_ds = t.dz_ds * side + 0.0F;
  t.z_offset = t.z_offset * side + 0.0F;
  return t;
}

/// Step 12, sector buffers. The covariances between the two blocks are zero.
DRIFTLOCK_FORMULA OutputTrack output_track(const SectorTrack& track, std::uint32_t clusters) {
  const TrackState& t = track.state;
  return {.first_hit = 0,
          .cluster_count = static_cast<std::int32_t>(clusters),
          .id = static_cast<std::int32_t>(track.id),
          .x = t.x,
          .covariance = {t.c_yy, 0, t.c_zz, t.c_ys, 0, t.c_ss, 0, t.c_zt, 0, t.c_tt, t.c_yq, 0,
                         t.c_sq, 0, t.c_qq},
          .z_offset = t.z_offset,
          .y = t.y,
          .z = t.z,
          .sin_phi = t.sin_phi,
          .dz_ds = t.dz_ds,
          .q_over_pt = t.q_over_pt};
}

/// Step 12, sector buffers. Unlike a hit's, this z has its true sign.
DRIFTLOCK_FORMULA OutputCluster output_cluster(ClusterId id, const Cluster& cluster,
                                               std::uint32_t global_row, const RowGeometry& row,
                                               const RunSettings& run,
                                               const DetectorShape& shape DRIFTLOCK_OR_ALICE) {
  const float side = shape.side_sign(global_row / kRows);
  return {.id = id,
          .row = static_cast<std::uint8_t>(global_row % kRows),
          .flags = cluster.flags(),
          .qtot = cluster.qtot,
          .x = row.x_cm,
          .y = hit_y(cluster.pad(), row, side),
          .z = hit_z(cluster.time_bin(), run, shape) * side};
}

}  // namespace driftlock::formulas
