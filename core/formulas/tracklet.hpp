#pragma once

// Formulas that a tracklet meets only once or twice, and that are therefore not vectorised.

#include <driftlock/core/formulas.hpp>
#include <driftlock/core/sector_output.hpp>

namespace driftlock::formulas {

/// A hit in a sector's frame, with z along the whole frame.
struct Point {
  float x, y, z;
};

/// The state at a seed's first hit, aimed at its second, which lies in `second_row`.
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
  t.c_qq = 1000;
  return t;
}

/// Estimates a continuous-time track's offset from its direction and its two end hits.
DRIFTLOCK_HOST_DEVICE inline void reanchor(TrackState& t, const Point& inner, const Point& outer,
                                           const TrackingModel& model) {
  if (!model.continuous) return;
  const Point& nearer = outer.z < inner.z ? outer : inner;  // To the central electrode.
  float offset = nearer.z - model.time.z_over_x * nearer.x;

  const float radius = square_root(t.x * t.x + t.y * t.y);
  const float sin_half_turn = 0.5F * radius * greater(absolute(model.field * t.q_over_pt), 1e-4F);
  if (sin_half_turn < 1) {
    const float sin_azimuth = t.y / radius;
    const float bend = t.x / radius * sin_half_turn;
    const float from_beam_line = sin_azimuth * direction_of(sin_half_turn).cos_phi +
                                 (t.sin_phi > sin_azimuth ? bend : -bend);
    if (absolute(t.sin_phi - from_beam_line) < 0.2F) {
      const float z = radius * arc_over_chord(sin_half_turn) * t.dz_ds;
      offset = frame_z(t) - clamped(z, -kActiveLengthCm, kActiveLengthCm);
    }
  }
  offset = lesser(greater(offset, greater(inner.z, outer.z) - kActiveLengthCm), nearer.z);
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

/// Brings a track back to the seed's end, and pulls it to where the seed fit left it.
DRIFTLOCK_HOST_DEVICE inline bool turn_around(TrackState& t, const YZ<float>& seed_end,
                                              const RowGeometry& row, float side,
                                              const TrackingModel& model) {
  if (!transport_arc(t, row.x_cm, model.field, true)) return false;
  kalman_update(t, residual_of(t, seed_end), {0.5F * t.c_yy, 0.5F * t.c_zz}, true, false);
  loosen(t, row, side, model);
  return true;
}

DRIFTLOCK_FORMULA float nominal_q(const TrackState& t, const TrackingModel& model) {
  return absolute(t.q_over_pt) * model.nominal_q;
}

/// Tighter tracks cross fewer rows, so they need fewer hits.
DRIFTLOCK_FORMULA std::uint32_t minimum_hits(const TrackState& t, const TrackingModel& model) {
  const float q = nominal_q(t, model);
  if (q > 10) return 10;
  return q > 5 ? 15 : 29;
}

DRIFTLOCK_HOST_DEVICE inline bool is_sane(const TrackState& t) {
  bool finite = true;
  for (const float value : std::bit_cast<std::array<float, sizeof t / sizeof(float)>>(t)) {
    finite = finite && (std::bit_cast<std::uint32_t>(value) & 0x7F800000) != 0x7F800000;
  }
  return finite && t.x > 50 && t.c_yy > 0 && t.c_zz > 0 && t.c_ss > 0 && t.c_tt > 0 && t.c_qq > 0;
}

/// A contested hit belongs to the tracklet of greatest weight.
DRIFTLOCK_FORMULA std::uint32_t tracklet_weight(std::uint32_t hits, float chi2) {
  const float weight = static_cast<float>(hits) * (6 - chi2 / 500) * (1e9F / 960);
  return weight >= 0 && weight <= 2e9F ? static_cast<std::uint32_t>(weight) : 0;
}

/// Gives z its true sign again (see TrackingModel). Adding zero keeps a zero positive.
DRIFTLOCK_FORMULA TrackState unmirror(TrackState t, float side) {
  t.z = t.z * side + 0.0F;
  t.dz_ds = t.dz_ds * side + 0.0F;
  t.z_offset = t.z_offset * side + 0.0F;
  return t;
}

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

DRIFTLOCK_FORMULA OutputCluster output_cluster(ClusterId id, const Cluster& cluster,
                                               std::uint32_t global_row, const RowGeometry& row,
                                               const RunSettings& run) {
  const float side = side_sign(global_row / kRows);
  return {.id = id,
          .row = static_cast<std::uint8_t>(global_row % kRows),
          .flags = cluster.flags(),
          .qtot = cluster.qtot,
          .x = row.x_cm,
          .y = hit_y(cluster.pad(), row, side),
          .z = hit_z(cluster.time_bin(), run) * side};
}

}  // namespace driftlock::formulas
