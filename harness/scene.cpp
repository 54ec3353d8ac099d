#include <driftlock/harness/scene.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

namespace driftlock::harness {
namespace {

using Spots = std::vector<Spot>;
/// Appends the spots of one object, and returns its q/pT or 0.
using Describe = std::function<float(std::uint32_t id, Spots& spots)>;

/// The earliest time bin of the spots that are selected, or kNoIndex.
std::uint32_t selected_from(const Spots& spots, const Selection& selection) {
  std::uint32_t earliest = kNoIndex;
  for (const Spot& spot : spots) {
    const auto bin =
        static_cast<std::uint32_t>(std::clamp<double>(spot.time_bin + 0.5, 0, kMaxTimeBin));
    if (selection.sectors[spot.global_row / kRows] && bin >= selection.first_time_bin &&
        bin <= selection.last_time_bin)
      earliest = std::min(earliest, bin);
  }
  return earliest;
}

Layer select(std::size_t count, const Selection& selection, const Describe& describe) {
  Layer layer;
  Spots spots;
  std::vector<std::uint32_t> from(count);
  std::map<std::uint32_t, std::size_t> spots_by_time;
  for (std::uint32_t id = 0; id < count; ++id) {
    spots.clear();
    describe(id, spots);
    layer.total += spots.empty() ? 0 : 1;
    from[id] = selected_from(spots, selection);
    if (from[id] == kNoIndex) continue;
    ++layer.selected;
    spots_by_time[from[id]] += spots.size();
  }
  std::size_t sum = 0;
  for (const auto& [bin, more] : spots_by_time) {
    sum += more;
    if (sum > selection.max_spots && !layer.cut_time_bin) layer.cut_time_bin = bin;
  }
  for (std::uint32_t id = 0; id < count; ++id) {
    if (from[id] >= layer.cut_time_bin.value_or(kNoIndex)) continue;
    layer.id.push_back(id);
    layer.start.push_back(layer.spots.size());
    layer.q_over_pt.push_back(describe(id, layer.spots));
  }
  return layer;
}

template <class DigitsOrClusters>
Layer point_layer(const DigitsOrClusters& points, const Selection& selection) {
  return select(points.size(), selection, [&](std::uint32_t id, Spots& spots) {
    spots.push_back(spot_of(points, id));
    return 0.0F;
  });
}

template <class Tracks>
Layer track_layer(const Tracks& tracks, const Clusters& clusters, const Selection& selection) {
  return select(tracks.size(), selection, [&](std::uint32_t id, Spots& spots) {
    for (const ClusterId cluster : tracks.clusters[id]) spots.push_back(spot_of(clusters, cluster));
    return tracks.records[id].state.q_over_pt;
  });
}

Layer truth_layer(const Truth& truth, const Selection& selection) {
  std::vector<Spots> ways(truth.particles.size());
  for (const Crossing& c : truth.crossings)
    ways[c.particle].push_back({c.sector * kRows + c.row, c.pad, c.time_bin, 0});
  return select(ways.size(), selection, [&](std::uint32_t id, Spots& spots) {
    spots.insert(spots.end(), ways[id].begin(), ways[id].end());
    return static_cast<float>(truth.particles[id].charge) / truth.particles[id].pt_gev;
  });
}

/// Where a helix crosses a row of its sector, if it does.
std::optional<Spot> spot_on_helix(const TrackState& t, std::uint32_t sector, std::uint32_t row,
                                  const RunSettings& run) {
  const RowGeometry& geometry = row_geometry()[row];
  const double dx = geometry.x_cm - t.x;
  const double turn = std::asin(t.sin_phi - double{kCurvaturePerKg} * run.bz * t.q_over_pt * dx) -
                      std::asin(t.sin_phi);
  const double direction = std::asin(t.sin_phi) + turn / 2;
  const double path = dx / std::cos(direction) * (turn != 0 ? turn / 2 / std::sin(turn / 2) : 1);
  const double y = side_sign(sector) * (t.y + dx * std::tan(direction));
  const double z = side_sign(sector) * (double{t.z} + t.z_offset + t.dz_ds * path);
  if (!(std::fabs(y) <= geometry.half_width_cm) || !std::isfinite(z)) return std::nullopt;
  const double time = run.last_time_bin == kTriggered ? (kPadPlaneZCm - z) / run.drift_per_bin
                                                      : run.last_time_bin - z / run.drift_per_bin;
  return Spot{sector * kRows + row,
              static_cast<float>(y / geometry.pad_width_cm + 0.5 * (geometry.pads - 1)),
              static_cast<float>(time + run.time_origin), 0};
}

Layer tracklet_layer(const HostArray<Tracklet>& tracklets, const Clusters& clusters,
                     const RunSettings& run, const Selection& selection) {
  return select(tracklets.size(), selection, [&](std::uint32_t id, Spots& spots) {
    const Tracklet& tracklet = tracklets[id];
    if (tracklet.hits == 0 || tracklet.start_hit >= clusters.size()) return 0.0F;
    const Spot start = spot_of(clusters, tracklet.start_hit);
    // The state lies at the inner end.
    std::uint32_t first = 0;
    while (first < start.global_row % kRows && row_geometry()[first].x_cm < tracklet.state.x - 0.1F)
      ++first;
    const std::size_t before = spots.size();
    for (std::uint32_t row = first; row < kRows && row - first < tracklet.hits; ++row) {
      if (const auto spot = spot_on_helix(tracklet.state, start.global_row / kRows, row, run))
        spots.push_back(*spot);
    }
    if (spots.size() == before) spots.push_back(start);
    return tracklet.state.q_over_pt;
  });
}

}  // namespace

std::optional<Layer> make_layer(LayerKind kind, const Frame& frame, const Selection& selection) {
  if (kind == LayerKind::kDigits && frame.digits)
    return point_layer(frame.digits->host(), selection);
  if (kind == LayerKind::kTruth && frame.truth) return truth_layer(frame.truth->host(), selection);
  if (!frame.clusters) return std::nullopt;
  const Clusters& clusters = frame.clusters->host();
  if (kind == LayerKind::kClusters) return point_layer(clusters, selection);
  if (kind == LayerKind::kTracks && frame.tracks)
    return track_layer(frame.tracks->host(), clusters, selection);
  if (!frame.sector_tracks) return std::nullopt;
  const SectorTracks& tracks = frame.sector_tracks->host();
  if (kind == LayerKind::kSectorTracks) return track_layer(tracks, clusters, selection);
  if (kind == LayerKind::kTracklets && tracks.trace)
    return tracklet_layer(tracks.trace->tracklets, clusters, frame.conditions.settings.run,
                          selection);
  return std::nullopt;
}

}  // namespace driftlock::harness
