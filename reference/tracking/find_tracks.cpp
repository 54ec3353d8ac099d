// Runs sector tracking, and does step 11 of docs/tracking.md.

#include "reference/parallel.hpp"
#include "reference/stages.hpp"
#include "reference/tracking/steps.hpp"

namespace driftlock::reference {
namespace {

TrackingTrace trace_of(const SectorLinks& links, const Tracklets& tracklets, float side) {
  TrackingTrace trace{links.up, links.down, {}};
  for (const Candidate* tracklet : tracklets.ascending) {
    const Candidate& c = *tracklet;
    const TrackState state = c.hits > 0 ? formulas::unmirror(c.state, side) : TrackState{};
    trace.tracklets.push_back({state, c.start_hit, c.hits, c.weight});
  }
  return trace;
}

TrackingTrace join(ConstSpan<TrackingTrace> sectors) {
  TrackingTrace all;
  const auto append = [](auto& to, const auto& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  for (const TrackingTrace& sector : sectors) {
    append(all.link_up, sector.link_up);
    append(all.link_down, sector.link_down);
    append(all.tracklets, sector.tracklets);
  }
  return all;
}

/// Step 11, track list.
SectorTracks join(ConstSpan<TrackList> local, ConstSpan<TrackList> extrapolated) {
  SectorTracks tracks;
  HostArray<std::uint32_t> cluster_start(kSectors + 1);
  for (std::uint32_t sector = 0; sector < kSectors; ++sector) {
    tracks.sector_start[sector] =
        local[sector].entries.size() + extrapolated[sector].entries.size();
    cluster_start[sector] =
        local[sector].clusters.value.size() + extrapolated[sector].clusters.value.size();
  }
  counts_to_starts(tracks.sector_start);
  counts_to_starts(cluster_start);
  check_track_ids(tracks.sector_start);
  tracks.records.resize(tracks.sector_start.back());
  tracks.clusters.start.resize(tracks.records.size() + 1);
  tracks.clusters.value.resize(cluster_start.back());

  for_each_index(kSectors, [&](std::uint32_t sector) {
    std::uint32_t slot = tracks.sector_start[sector];
    std::uint32_t first_cluster = cluster_start[sector];
    for (const TrackList* list : {&local[sector], &extrapolated[sector]}) {
      for (std::size_t i = 0; i < list->entries.size(); ++i, ++slot) {
        const SectorTrack& track = list->entries[i].track;
        tracks.records[slot] = {formulas::unmirror(track.state, side_sign(sector)), track.id,
                                track.extrapolated};
        tracks.clusters.start[slot + 1] = first_cluster + list->clusters.start[i + 1];
      }
      const HostArray<ClusterId>& ids = list->clusters.value;
      std::copy(ids.begin(), ids.end(), tracks.clusters.value.begin() + first_cluster);
      first_cluster += ids.size();
    }
  });
  return tracks;
}

}  // namespace

SectorTracks find_tracks(const Clusters& clusters, const Conditions& conditions, SimdTarget simd) {
  validate(conditions.calibration);
  const TrackingModel model(conditions.settings);
  const TrackingRoutines routines = tracking_routines(simd);
  const bool keep_trace = conditions.settings.processing.trace;

  HitStore store(clusters, model.run, conditions.calibration);
  HostArray<SectorHits> hits(kSectors);
  std::vector<TrackList> local(kSectors);
  std::vector<TrackingTrace> traces(kSectors);
  // A sector goes through steps 1 to 9 at once, while its hits are in cache.
  for_each_index(kSectors, [&](std::uint32_t sector) {
    hits[sector] = store.convert(sector);
    const SectorLinks links = find_links(hits[sector], model, routines);
    const Tracklets tracklets = construct_tracklets(hits[sector], links, model, routines);
    local[sector] = select_tracks(hits[sector], tracklets, model);
    if (keep_trace) traces[sector] = trace_of(links, tracklets, side_sign(sector));
  });

  std::vector<TrackList> extrapolated(kSectors);
  if (model.extend.enabled) {
    for_each_index(kSectors, [&](std::uint32_t sector) {
      extrapolated[sector] = extrapolate_into(sector, hits, local, model, routines);
    });
  }

  SectorTracks tracks = join(local, extrapolated);
  if (keep_trace) tracks.trace = join(traces);
  return tracks;
}

}  // namespace driftlock::reference
