#include "src/display/scene.hpp"

#include <driftlock/harness/runner.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <unordered_map>

namespace driftlock::display {
namespace {

using Spots = std::vector<Spot>;
/// Is given an object's index, its spots, and its q/pT or 0.
using Visit = std::function<void(std::uint32_t id, const Spots& spots, float q_over_pt)>;
/// Appends the spots of one object, and returns its q/pT or 0.
using Describe = std::function<float(std::uint32_t id, Spots& spots)>;

std::uint32_t time_bin_of(const Spot& spot) {
  return static_cast<std::uint32_t>(std::clamp<double>(spot.time_bin + 0.5, 0, kMaxTimeBin));
}

/// The earliest time bin of the spots that are selected, or kNoIndex.
std::uint32_t selected_from(const Spots& spots, const Selection& selection) {
  std::uint32_t earliest = kNoIndex;
  for (const Spot& spot : spots) {
    if (selection.holds(spot)) earliest = std::min(earliest, time_bin_of(spot));
  }
  return earliest;
}

/// `for_each_object` is called twice, so that nothing is kept of what is not shown.
LayerData select(const Selection& selection,
                 const std::function<void(const Visit&)>& for_each_object) {
  LayerData layer;
  std::unordered_map<std::uint32_t, std::size_t> spots_by_time;
  for_each_object([&](std::uint32_t /*id*/, const Spots& spots, float /*q_over_pt*/) {
    layer.total += spots.empty() ? 0 : 1;
    const std::uint32_t from = selected_from(spots, selection);
    if (from == kNoIndex) return;
    ++layer.selected;
    spots_by_time[from] += spots.size();
  });
  std::size_t sum = 0;
  for (const auto& [bin, more] : std::map(spots_by_time.begin(), spots_by_time.end())) {
    sum += more;
    if (sum > selection.max_spots && !layer.cut_time_bin) layer.cut_time_bin = bin;
  }
  for_each_object([&](std::uint32_t id, const Spots& spots, float q_over_pt) {
    if (selected_from(spots, selection) >= layer.cut_time_bin.value_or(kNoIndex)) return;
    layer.id.push_back(id);
    layer.start.push_back(layer.spots.size());
    layer.q_over_pt.push_back(q_over_pt);
    layer.spots.insert(layer.spots.end(), spots.begin(), spots.end());
  });
  return layer;
}

LayerData select(std::size_t count, const Selection& selection, const Describe& describe) {
  return select(selection, [&](const Visit& visit) {
    Spots spots;
    for (std::uint32_t id = 0; id < count; ++id) {
      spots.clear();
      const float q_over_pt = describe(id, spots);
      visit(id, spots, q_over_pt);
    }
  });
}

/// Only the selected sectors are read, one at a time.
LayerData digit_layer(const Product<Digits>& digits, const Selection& selection) {
  LayerData layer = select(selection, [&](const Visit& visit) {
    Spots spots(1);
    std::uint32_t first_id = 0;
    for (std::uint32_t sector = 0; sector < kSectors; ++sector) {
      const Digits some =
          selection.sectors[sector] ? digits_of_sectors(digits, sector, sector + 1) : Digits{};
      for (std::uint32_t i = 0; i < some.size(); ++i) {
        spots[0] = spot_of(some, i);
        visit(first_id + i, spots, 0);
      }
      first_id += estimated_digits(digits, sector);
    }
  });
  layer.total = count_digits(digits);
  return layer;
}

LayerData cluster_layer(const Clusters& clusters, const Selection& selection) {
  return select(clusters.size(), selection, [&](std::uint32_t id, Spots& spots) {
    spots.push_back(spot_of(clusters, id));
    return 0.0F;
  });
}

template <class Tracks>
LayerData track_layer(const Tracks& tracks, const Clusters& clusters, const Selection& selection) {
  return select(tracks.size(), selection, [&](std::uint32_t id, Spots& spots) {
    for (const ClusterId cluster : tracks.clusters[id]) spots.push_back(spot_of(clusters, cluster));
    return tracks.records[id].state.q_over_pt;
  });
}

LayerData truth_layer(const Truth& truth, const Selection& selection) {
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
                                  const RunSettings& run, const Detector& detector) {
  const RowGeometry& geometry = detector.row[row];
  const double dx = geometry.x_cm - t.x;
  const double turn = std::asin(t.sin_phi - double{kCurvaturePerKg} * run.bz * t.q_over_pt * dx) -
                      std::asin(t.sin_phi);
  const double direction = std::asin(t.sin_phi) + turn / 2;
  const double path = dx / std::cos(direction) * (turn != 0 ? turn / 2 / std::sin(turn / 2) : 1);
  const double y = detector.side_sign(sector) * (t.y + dx * std::tan(direction));
  const double z = detector.side_sign(sector) * (double{t.z} + t.z_offset + t.dz_ds * path);
  if (!(std::fabs(y) <= geometry.half_width_cm) || !std::isfinite(z)) return std::nullopt;
  const double time = run.last_time_bin == kTriggered
                          ? (detector.drift_length_cm - z) / run.drift_per_bin
                          : run.last_time_bin - z / run.drift_per_bin;
  return Spot{sector * kRows + row,
              static_cast<float>(y / geometry.pad_width_cm + 0.5 * (geometry.pads - 1)),
              static_cast<float>(time + run.time_origin), 0};
}

LayerData tracklet_layer(const HostArray<Tracklet>& tracklets, const Clusters& clusters,
                         const Conditions& conditions, const Selection& selection) {
  const RunSettings& run = conditions.settings.run;
  const Detector detector = conditions.detector();
  return select(tracklets.size(), selection, [&](std::uint32_t id, Spots& spots) {
    const Tracklet& tracklet = tracklets[id];
    if (tracklet.hits == 0 || tracklet.start_hit >= clusters.size()) return 0.0F;
    const Spot start = spot_of(clusters, tracklet.start_hit);
    // The state lies at the inner end.
    std::uint32_t first = 0;
    while (first < start.global_row % kRows && detector.row[first].x_cm < tracklet.state.x - 0.1F)
      ++first;
    const std::size_t before = spots.size();
    for (std::uint32_t row = first; row < detector.rows && row - first < tracklet.hits; ++row) {
      if (const auto spot =
              spot_on_helix(tracklet.state, start.global_row / kRows, row, run, detector))
        spots.push_back(*spot);
    }
    if (spots.size() == before) spots.push_back(start);
    return tracklet.state.q_over_pt;
  });
}

}  // namespace

bool Selection::holds(const Spot& spot) const {
  return sectors[spot.global_row / kRows] && time_bin_of(spot) >= first_time_bin &&
         time_bin_of(spot) <= last_time_bin;
}

Selection surroundings_of(const Selection& selection, const Conditions& conditions) {
  const RunSettings& run = conditions.settings.run;
  const Detector detector = conditions.detector();
  Selection wider = selection;
  for (std::uint32_t sector = 0; sector < detector.sectors(); ++sector) {
    if (!selection.sectors[sector]) continue;
    for (const int step : {-1, 0, 1}) {
      const std::uint32_t beside = detector.neighbour(sector, step);
      wider.sectors.set(beside).set(detector.facing(beside));
    }
  }
  const auto drift =
      static_cast<std::uint32_t>(std::ceil(detector.drift_length_cm / run.drift_per_bin));
  wider.first_time_bin -= std::min(drift, selection.first_time_bin);
  wider.last_time_bin += std::min(drift, kMaxTimeBin - selection.last_time_bin);
  return wider;
}

Clusters selected_clusters(const Clusters& clusters, const Selection& selection) {
  Clusters some;
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    for (const Cluster& cluster : clusters.row(row)) {
      if (selection.holds({row, cluster.pad(), cluster.time_bin(), 0}))
        some.records.push_back(cluster);
    }
    some.row_start[row + 1] = some.size();
  }
  return some;
}

std::optional<LayerData> make_layer(reco::Layer kind, const Frame& frame,
                                    const Selection& selection) {
  if (kind == reco::Layer::kDigits && frame.digits) return digit_layer(*frame.digits, selection);
  if (kind == reco::Layer::kTruth && frame.truth)
    return truth_layer(frame.truth->host(), selection);
  if (!frame.clusters) return std::nullopt;
  const Clusters& clusters = frame.clusters->host();
  if (kind == reco::Layer::kClusters) return cluster_layer(clusters, selection);
  if (kind == reco::Layer::kTracks && frame.tracks)
    return track_layer(frame.tracks->host(), clusters, selection);
  if (!frame.sector_tracks) return std::nullopt;
  const SectorTracks& tracks = frame.sector_tracks->host();
  if (kind == reco::Layer::kSectorTracks) return track_layer(tracks, clusters, selection);
  if (kind == reco::Layer::kTracklets && tracks.trace)
    return tracklet_layer(tracks.trace->tracklets, clusters, frame.conditions, selection);
  return std::nullopt;
}

}  // namespace driftlock::display
