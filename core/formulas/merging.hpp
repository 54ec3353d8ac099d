#pragma once

// The merger's formulas for `float`. Those that a track meets only once or twice are not
// vectorised, and stand here.

#include <driftlock/core/formulas/distortion.hpp>
#include <driftlock/core/formulas/tracklet.hpp>
#include <driftlock/core/merging_model.hpp>

namespace driftlock::formulas {

#include <driftlock/core/formulas/fit.inl.hpp>

DRIFTLOCK_FORMULA ClusterFields<float> fields_of(const Cluster& c) {
  const auto flag = [&](std::uint32_t bit) { return (c.flags() & bit) != 0 ? 1.0F : 0.0F; };
  return {c.pad(),
          c.time_bin(),
          static_cast<float>(c.sigma_pad_packed) / kWidthUnits,
          static_cast<float>(c.sigma_time_packed) / kWidthUnits,
          static_cast<float>(c.qmax),
          flag(kFlagSplitPad),
          flag(kFlagSplitTime),
          flag(kFlagEdge),
          flag(kFlagSingle)};
}

/// Where the charge of a hit was set free. In continuous time its drift length is only as good as
/// the track's `z_offset`.
DRIFTLOCK_FORMULA Point undistorted(const Point& hit, std::uint32_t sector, float z_offset,
                                    ConstSpan<Shift> map) {
  const Shift s = correction_at(map, sector, hit.x, hit.y, kPadPlaneZCm - (hit.z - z_offset));
  return {hit.x + s.x, hit.y + s.y, hit.z + side_sign(sector) * s.z};
}

/// The state from which a fit starts, given a sector track's.
DRIFTLOCK_FORMULA TrackState seed_state(const TrackState& state, std::uint32_t sector,
                                        const MergingModel& model) {
  TrackState t = unmirror(state, side_sign(sector));  // Mirroring is its own inverse.
  if (!model.has_field) t.q_over_pt = 1 / model.fit.zero_field_pt;
  return t;
}

/// What all segments of one helix have in common, for a quick first comparison.
struct Signature {
  float dz_ds, z;
  /// The vector from the beam line to the circle's centre, times the curvature.
  float centre_x, centre_y;
  float tolerance2;  ///< Of that vector.
};

DRIFTLOCK_FORMULA Signature signature_of(const TrackState& t, float field) {
  const float curvature = -field * t.q_over_pt;
  const float cos_phi = direction_of(t.sin_phi).cos_phi;
  const float variance = squared(field * t.x) * t.c_qq + t.c_ss / greater(squared(cos_phi), 0.01F);
  return {t.dz_ds, frame_z(t), curvature * t.x - t.sin_phi, curvature * t.y + cos_phi,
          0.001F + 50 * variance};
}

/// The signature as the sector `turn` (-1, 0 or 1) further in azimuth sees it, on the same side or
/// `across` the electrode.
DRIFTLOCK_FORMULA Signature seen_from(const Signature& s, int turn, bool across) {
  const float sin_turn = static_cast<float>(turn) * kSinSectorAngle;
  const float cos_turn = turn == 0 ? 1 : kCosSectorAngle;
  return {across ? -s.dz_ds : s.dz_ds, s.z, s.centre_x * cos_turn + s.centre_y * sin_turn,
          s.centre_y * cos_turn - s.centre_x * sin_turn, s.tolerance2};
}

DRIFTLOCK_FORMULA float centre_distance2(const Signature& a, const Signature& b) {
  return squared(a.centre_x - b.centre_x) + squared(a.centre_y - b.centre_y);
}

inline constexpr float kNoMatch = 1e30F;

/// The chi-square between two states at one plane. Small constant errors allow for what the fits do
/// not know, such as another particle's charge in a run of clusters.
DRIFTLOCK_FORMULA float state_chi2(const TrackState& a, const TrackState& b) {
  const float yy = a.c_yy + b.c_yy + 0.01F;
  const float ys = a.c_ys + b.c_ys;
  const float yq = a.c_yq + b.c_yq;
  const float ss = a.c_ss + b.c_ss + 1e-5F - ys * ys / yy;
  const float sq = a.c_sq + b.c_sq - ys * yq / yy;
  const float qq = a.c_qq + b.c_qq + squared(0.02F * a.q_over_pt) - yq * yq / yy - sq * sq / ss;
  const float dy = b.y - a.y;
  const float ds = b.sin_phi - a.sin_phi - ys / yy * dy;
  const float dq = b.q_over_pt - a.q_over_pt - yq / yy * dy - sq / ss * ds;

  const float zz = a.c_zz + b.c_zz + 0.01F;
  const float zt = a.c_zt + b.c_zt;
  const float tt = a.c_tt + b.c_tt + 1e-5F - zt * zt / zz;
  const float dz = (b.z - a.z) + (b.z_offset - a.z_offset);
  const float dt = b.dz_ds - a.dz_ds - zt / zz * dz;
  if (!(ss > 0 && qq > 0 && tt > 0)) return kNoMatch;
  return dy * dy / yy + ds * ds / ss + dq * dq / qq + dz * dz / zz + dt * dt / tt;
}

/// The chi-square between the outer end of one segment and the inner end of the next, halfway
/// between them. The next lies `turn` sectors further in azimuth.
DRIFTLOCK_HOST_DEVICE inline float segment_chi2(TrackState end, TrackState next, int turn,
                                                bool across, float field) {
  if (turn != 0 && !rotate_to_neighbour(end, static_cast<float>(turn), true)) return kNoMatch;
  // Most pairs are from different collisions, and the straight line between them shows it.
  const float chord = square_root(squared(next.x - end.x) + squared(next.y - end.y));
  const float rise = (next.x < end.x ? -chord : chord) * end.dz_ds;
  const float reach = 4 + 0.05F * chord + (across ? 2.2F : 0.2F) * absolute(rise);
  if (absolute(frame_z(next) - frame_z(end) - rise) > reach) return kNoMatch;

  cross_electrode(end, next.x, across);
  const float x = 0.5F * (end.x + next.x);
  if (!transport_arc(end, x, field, true) || !transport_arc(next, x, field, true)) return kNoMatch;
  return state_chi2(end, next);
}

/// A leg's end in the detector's frame, and how the helix goes on beyond it.
struct LooseEnd {
  float x, y, z;
  float cos_phi, sin_phi, dz_ds, curvature;
  float centre_x, centre_y;  ///< Not finite for a straight track.
};

DRIFTLOCK_HOST_DEVICE inline LooseEnd loose_end(const LegFit& fit, bool outer, float field) {
  const TrackState& t = outer ? fit.outer : fit.inner;
  float cos_frame = 0.984807753F;  // 10 degrees
  float sin_frame = 0.173648178F;
  for (std::uint32_t n = (outer ? fit.outer_sector : fit.inner_sector) % kSectorsPerSide; n > 0;
       --n) {
    const float turned = cos_frame * kCosSectorAngle - sin_frame * kSinSectorAngle;
    sin_frame = sin_frame * kCosSectorAngle + cos_frame * kSinSectorAngle;
    cos_frame = turned;
  }
  const float sign = outer ? 1 : -1;
  const float cos_phi = direction_of(t.sin_phi).cos_phi;
  LooseEnd end{t.x * cos_frame - t.y * sin_frame,
               t.x * sin_frame + t.y * cos_frame,
               frame_z(t),
               sign * (cos_phi * cos_frame - t.sin_phi * sin_frame),
               sign * (cos_phi * sin_frame + t.sin_phi * cos_frame),
               sign * t.dz_ds,
               sign * -field * t.q_over_pt,
               0,
               0};
  end.centre_x = end.x - end.sin_phi / end.curvature;
  end.centre_y = end.y + end.cos_phi / end.curvature;
  return end;
}

/// The shorter arc between two ends, in the transverse plane.
DRIFTLOCK_FORMULA float arc_between(const LooseEnd& a, const LooseEnd& b) {
  const float chord = square_root(squared(b.x - a.x) + squared(b.y - a.y));
  return chord * arc_over_chord(0.25F * (absolute(a.curvature) + absolute(b.curvature)) * chord);
}

/// The part of `turn_chi2` that tells whether two ends lie on one circle, in opposite senses.
DRIFTLOCK_FORMULA float circle_chi2(const LooseEnd& a, const LooseEnd& b) {
  const float curvature = 0.5F * (absolute(a.curvature) + absolute(b.curvature));
  return (squared(a.centre_x - b.centre_x) + squared(a.centre_y - b.centre_y)) * (1.0F / 9) +
         squared((a.curvature + b.curvature) / (0.04F * curvature));
}

/// How badly two ends of curved legs fail to run into each other along one helix, as a sum of
/// squares over tolerances.
DRIFTLOCK_HOST_DEVICE inline float turn_chi2(const LooseEnd& a, const LooseEnd& b) {
  const float curvature = 0.5F * (absolute(a.curvature) + absolute(b.curvature));
  const bool is_ahead =
      (b.x - a.x) * (a.cos_phi - b.cos_phi) + (b.y - a.y) * (a.sin_phi - b.sin_phi) >= 0;
  const float path = is_ahead ? arc_between(a, b) : 6.28318531F / curvature - arc_between(a, b);
  const float rise = 0.5F * (a.dz_ds - b.dz_ds) * path;
  return circle_chi2(a, b) + squared((a.dz_ds + b.dz_ds) / 0.03F) +
         squared(b.z - a.z - rise) / (1 + squared(0.01F * path) + squared(0.03F * rise));
}

/// Legs follow each other away from the electrode in the order of this.
DRIFTLOCK_FORMULA float leg_height(const LegFit& fit) {
  return frame_z(fit.inner) + frame_z(fit.outer);
}

DRIFTLOCK_FORMULA bool crosses_electrode(const LegFit& fit) {
  return fit.inner_sector / kSectorsPerSide != fit.outer_sector / kSectorsPerSide;
}

/// Moves true z the other way, so that z along the frame stays.
DRIFTLOCK_FORMULA void set_offset(TrackState& t, float z_offset) {
  t.z -= z_offset - t.z_offset;
  t.z_offset = z_offset;
}

/// The inner state with the best offset in continuous time. A track that crosses the electrode
/// shows where that is; any other is taken to come from the beam line.
DRIFTLOCK_HOST_DEVICE inline TrackState anchored(const LegFit& fit, const TrackingModel& model) {
  TrackState t = fit.inner;
  const Point inner{t.x, t.y, frame_z(t)};
  const Point outer{fit.outer.x, fit.outer.y, frame_z(fit.outer)};
  if (model.continuous && crosses_electrode(fit)) {
    const float path =
        arc_between(loose_end(fit, false, model.field), loose_end(fit, true, model.field));
    set_offset(t, 0.5F * (inner.z + outer.z + t.dz_ds * path));
  } else {
    reanchor(t, inner, outer, model);
  }
  return t;
}

/// The track at the reference plane of the sector that holds it there, as far as it can be moved.
/// It is its own primary leg, and has no dE/dx yet.
DRIFTLOCK_HOST_DEVICE inline MergedTrack finished_track(const LegFit& fit, std::uint32_t index,
                                                        const MergingModel& model) {
  constexpr int kMaxSectors = 3;
  TrackState t = anchored(fit, model.tracking);
  std::uint32_t sector = fit.inner_sector;
  const float x = model.fit.reference_x;
  TrackState moved = t;
  std::uint32_t moved_sector = sector;
  for (int n = 0; n < kMaxSectors; ++n) {
    const float path = (x - moved.x) * path_per_x(moved);
    if (!transport_arc(moved, x, model.tracking.field, true)) break;
    cross_gas(moved, path, gas_effect(moved, model.tracking.run.material), true);
    if (!is_sane(moved)) break;
    t = moved;
    sector = moved_sector;
    const int turn = t.y > 0 ? 1 : -1;
    if (absolute(t.y) <= x * kTanHalfSector) break;
    if (!rotate_to_neighbour(moved, static_cast<float>(turn), true)) break;
    moved_sector = neighbour_sector(sector, turn);
  }
  t.c_yy += squared(model.fit.common_error[0]);
  t.c_zz += squared(model.fit.common_error[1]);
  return {
      unmirror(t, side_sign(sector)), sector, crosses_electrode(fit) ? 1U : 0U, 0, index, {}, {}};
}

/// The value at `x` on the straight line between two points.
DRIFTLOCK_FORMULA YZ<float> between(const Point& a, const Point& b, float x) {
  const float share = (x - a.x) / (b.x - a.x);
  return {a.y + share * (b.y - a.y), a.z + share * (b.z - a.z)};
}

/// A mean in ADC counts per cm, from the sum of `count` samples.
DRIFTLOCK_FORMULA float sample_mean(std::uint32_t sum, std::uint32_t count) {
  return count > 0 ? static_cast<float>(sum) / (static_cast<float>(count) * kSampleUnits) : 0;
}

}  // namespace driftlock::formulas
