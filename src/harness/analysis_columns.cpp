#include "src/harness/analysis_columns.hpp"

#include <driftlock/core/formulas.hpp>
#include <driftlock/core/merging_model.hpp>
#include <driftlock/harness/qa/quality.hpp>
#include "src/base/portable_math.hpp"
#include "src/core/knowledge.hpp"
#include "src/core/particles/particle_lists.hpp"
#include "src/io/loose_tables.hpp"

#include <algorithm>
#include <cmath>

namespace driftlock::harness {
namespace {

/// In a column of indices.
constexpr std::int32_t kNoRecord = -1;

void add_column(io::Table& table, const char* name, const char* unit, io::Values values) {
  table.fields.push_back(io::owned_field(name, std::move(values)));
  table.fields.back().unit = unit;
}

/// Turns a sector's x and y into the global ones.
class SectorAxes {
 public:
  SectorAxes(std::uint32_t sector, const Detector& detector)
      : centre_(portable::sin_cos(detector.azimuth_of(sector))) {}

  [[nodiscard]] double global_x(double x, double y) const {
    return x * centre_.cos - y * centre_.sin;
  }
  [[nodiscard]] double global_y(double x, double y) const {
    return x * centre_.sin + y * centre_.cos;
  }

 private:
  portable::SinCos centre_;
};

/// The time bin of the collision, for which a track's z offset stands.
double collision_time_of(const TrackState& state, std::uint32_t sector, const RunSettings& run,
                         const Detector& detector) {
  if (run.last_time_bin == kTriggered) return 0;
  return run.last_time_bin -
         (detector.drift_length_cm + double{detector.side_sign(sector)} * state.z_offset) /
             run.drift_per_bin;
}

/// Its `phi_rad` and `eta` are those of the helix where that is closest to the beam line.
Particle at_beam_line(const TrackState& t, std::uint32_t sector, const RunSettings& run,
                      const Detector& detector) {
  const double curvature = -double{kCurvaturePerKg} * run.bz * t.q_over_pt;
  // The direction there is at right angles to the line from the beam to the circle's centre.
  const double x = std::sqrt(1 - double{t.sin_phi} * t.sin_phi) + curvature * t.y;
  const double y = t.sin_phi - curvature * t.x;
  const double length = std::sqrt(x * x + y * y);
  const SectorAxes axes(sector, detector);
  Particle particle{.phi_rad = NAN, .eta = NAN};
  set_momentum(particle, axes.global_x(x, y) / length, axes.global_y(x, y) / length, t.dz_ds);
  return particle;
}

template <class Tracks, class SectorOf>
void add_kinematics(io::Table& table, const Tracks& tracks, SectorOf sector_of,
                    const Frame& frame) {
  require_conditions(frame.conditions, "the analysis of tracks");
  const RunSettings& run = frame.conditions.settings.run;
  const Detector detector = frame.conditions.detector();
  const bool has_field = MergingModel(frame.conditions.settings).has_field;
  HostArray<float> pt, eta, phi, t0;
  HostArray<std::int32_t> charge;
  for (std::uint32_t i = 0; i < tracks.size(); ++i) {
    const TrackState& state = tracks.records[i].state;
    const Particle direction = at_beam_line(state, sector_of(i), run, detector);
    pt.push_back(has_field ? 1 / std::fabs(state.q_over_pt) : NAN);
    eta.push_back(direction.eta);
    phi.push_back(direction.phi_rad);
    const std::int32_t sign = state.q_over_pt < 0 ? -1 : 1;
    charge.push_back(has_field && state.q_over_pt != 0 ? sign : 0);
    t0.push_back(static_cast<float>(collision_time_of(state, sector_of(i), run, detector)));
  }
  add_column(table, "pt", "GeV/c", std::move(pt));
  add_column(table, "eta", "", std::move(eta));
  add_column(table, "phi", "rad", std::move(phi));
  add_column(table, "charge", "e", std::move(charge));
  add_column(table, "t0", "time bin", std::move(t0));
}

void add_matches(io::Table& table, const TrackSummary& tracks, const Frame& frame) {
  if (!frame.truth || !frame.clusters) return;
  const Truth& truth = frame.truth->host();
  const TrackQuality quality = score_tracks(
      tracks, truth,
      match_clusters_to_truth(frame.clusters->host(), truth, frame.conditions.detector()),
      frame.conditions.detector());
  HostArray<std::int32_t> particle(table.size, kNoRecord);
  for (const Ownership& owner : quality.owners) {
    if (owner.good) particle[owner.track] = static_cast<std::int32_t>(owner.particle);
  }
  add_column(table, "particle", "", std::move(particle));
}

/// Only then do all the primaries of a collision share their time and their vertex.
bool were_particles_drawn(const Conditions& conditions) {
  return !conditions.settings.sim.given_particles &&
         std::ranges::count(known_settings(conditions), "sim", &SettingDescription::group) > 0;
}

}  // namespace

void add_cluster_columns(io::Table& table, const Clusters& clusters,
                         ConstSpan<std::uint32_t> claims, const Frame& frame) {
  require_conditions(frame.conditions, "the analysis of clusters");
  const RunSettings& run = frame.conditions.settings.run;
  const Detector detector = frame.conditions.detector();
  const ConstSpan<MergedTrack> tracks = frame.tracks
                                            ? ConstSpan<MergedTrack>(frame.tracks->host().records)
                                            : ConstSpan<MergedTrack>();
  const std::size_t size = clusters.size();
  HostArray<float> x(size), y(size), z(size), z_at_zero(size);
  HostArray<std::int32_t> track(size, kNoRecord);
  for (std::uint32_t row = 0; row < detector.sectors() * kRows; ++row) {
    const RowGeometry& geometry = detector.row[row % kRows];
    const SectorAxes axes(row / kRows, detector);
    const float side = detector.side_sign(row / kRows);
    for (ClusterId id = clusters.row_start[row]; id < clusters.row_start[row + 1]; ++id) {
      const Cluster& cluster = clusters.records[id];
      const double local_y = formulas::hit_y(cluster.pad(), geometry, side);
      x[id] = static_cast<float>(axes.global_x(geometry.x_cm, local_y));
      y[id] = static_cast<float>(axes.global_y(geometry.x_cm, local_y));
      const auto z_after = [&](double collision_time) {
        const double drift_time = cluster.time_bin() - (run.time_origin + collision_time);
        return static_cast<float>(side *
                                  (detector.drift_length_cm - drift_time * run.drift_per_bin));
      };
      z_at_zero[id] = z_after(0);
      z[id] = run.last_time_bin == kTriggered ? z_at_zero[id] : NAN;
      if (claims.empty() || claiming_track(claims[id]) == kNoIndex) continue;
      track[id] = static_cast<std::int32_t>(claims[id] & kClaimTrackMask);
      const MergedTrack& owner = tracks[track[id]];
      z[id] = z_after(collision_time_of(owner.state, owner.sector, run, detector));
    }
  }
  add_column(table, "global_x", "cm", std::move(x));
  add_column(table, "global_y", "cm", std::move(y));
  add_column(table, "global_z", "cm", std::move(z));
  add_column(table, "apparent_z", "cm", std::move(z_at_zero));
  // Decoded clusters without their originals have no claims, though tracks may claim them.
  if (!claims.empty() || tracks.empty()) add_column(table, "track", "", std::move(track));
}

void add_track_columns(io::Table& table, const MergedTracks& tracks, const Frame& frame) {
  add_kinematics(
      table, tracks, [&](std::uint32_t i) { return tracks.records[i].sector; }, frame);
  add_matches(table, summary_of(tracks), frame);
}

void add_track_columns(io::Table& table, const SectorTracks& tracks, const Frame& frame) {
  add_kinematics(
      table, tracks, [&](std::uint32_t i) { return group_of(tracks.sector_start, i); }, frame);
  add_matches(table, summary_of(tracks), frame);
}

void add_particle_columns(io::Table& table, const Truth& truth, const Conditions& conditions) {
  if (io::has_lineage(truth)) return;
  using Collision = std::pair<float, float>;
  const auto collision_of = [](const Particle& p) {
    return Collision(p.collision_time_bin, p.vertex_z_cm);
  };
  std::vector<Collision> collisions;
  if (were_particles_drawn(conditions)) {
    for (const Particle& particle : truth.particles) {
      if (particle.primary != 0) collisions.push_back(collision_of(particle));
    }
  }
  std::ranges::sort(collisions);
  collisions.erase(std::unique(collisions.begin(), collisions.end()), collisions.end());

  HostArray<std::int32_t> event;
  for (const Particle& p : truth.particles) {
    // A secondary has a vertex of its own, so only its time can tell.
    const auto found = p.primary != 0 ? std::ranges::equal_range(collisions, collision_of(p))
                                      : std::ranges::equal_range(collisions, p.collision_time_bin,
                                                                 {}, &Collision::first);
    event.push_back(found.size() == 1
                        ? static_cast<std::int32_t>(found.begin() - collisions.begin())
                        : kNoRecord);
  }
  add_column(table, "parent", "", HostArray<std::int32_t>(table.size, kNoRecord));
  add_column(table, "event", "", std::move(event));
  add_column(table, "generator_id", "", HostArray<std::int32_t>(table.size, kNoRecord));
}

}  // namespace driftlock::harness
