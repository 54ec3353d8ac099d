#include "property-tests/generators/segments.hpp"

#include <driftlock/core/formulas/tracklet.hpp>
#include <driftlock/properties/oracles.hpp>
#include "property-tests/oracles/leg_fit.hpp"

#include <algorithm>

namespace driftlock::gen {
namespace {

std::uint32_t sector_of(const Segment& segment) { return segment.clusters[0].first / kRows; }

/// Aimed from its first cluster at its fourth.
TrackState seed_of(const Segment& segment, const std::vector<ClusterId>& ids, const Frame& frame) {
  const Settings& settings = frame.conditions.settings;
  const Detector detector(settings.detector);
  const auto point = [&](std::size_t i) {
    return oracle::point_of(frame.clusters->host(), ids.at(i), settings.run, detector);
  };
  const float side = detector.side_sign(sector_of(segment));
  TrackState t =
      formulas::start_track(point(0), point(3), detector.row[0], side, TrackingModel(settings));
  t.q_over_pt = segment.q_over_pt;
  t.c_qq = 0.01F;
  return formulas::unmirror(t, side);
}

}  // namespace

std::vector<Segment> segments_of(const Flight& flight, const RunSettings& run,
                                 const std::function<int()>& length, const Detector& detector) {
  ClusterList flown;
  add_flight(flight, run, flown, detector);
  std::ranges::stable_sort(flown, {}, [](const auto& entry) { return entry.first / kRows; });
  std::vector<Segment> segments;
  for (auto first = flown.begin(), end = first; first != flown.end(); first = end) {
    const bool inward = first + 1 != flown.end() && first[1].first < first->first;
    const auto follows = [&](std::uint32_t before, std::uint32_t row) {
      return row / kRows == before / kRows && (inward ? row < before : row > before);
    };
    const int most = length();
    do {
      ++end;
    } while (end != flown.end() && end - first < most && follows(end[-1].first, end->first));
    if (end - first < 4) continue;
    Segment& segment = segments.emplace_back(
        Segment{{first, end}, static_cast<float>(inward ? -flight.q_over_pt : flight.q_over_pt)});
    if (inward) std::ranges::reverse(segment.clusters);
  }
  return segments;
}

void place_segments(std::vector<Segment> segments, Frame& frame) {
  std::ranges::stable_sort(segments, {}, sector_of);
  ClusterList all;
  for (const Segment& segment : segments)
    all.insert(all.end(), segment.clusters.begin(), segment.clusters.end());
  frame.clusters = oracle::frame_of(all);

  const Clusters& clusters = frame.clusters->host();
  SectorTracks tracks;
  for (const Segment& segment : segments) {
    std::vector<ClusterId> ids;
    for (const auto& [row, cluster] : segment.clusters)
      ids.push_back(std::find(&clusters.records[clusters.row_start[row]],
                              clusters.records.data() + clusters.size(), cluster) -
                    clusters.records.data());
    tracks.records.push_back(
        {seed_of(segment, ids, frame), tracks.sector_start[sector_of(segment)]++, 0});
    tracks.clusters.push_back(ids);
  }
  counts_to_starts(tracks.sector_start);
  frame.sector_tracks = std::move(tracks);
}

}  // namespace driftlock::gen
