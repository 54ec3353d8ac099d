// Runs sector tracking, whole or one substage of it, and does step 11 of docs/tracking.md.

#include "reference/parallel.hpp"
#include "reference/stages.hpp"
#include "reference/tracking/hand_over.hpp"

namespace driftlock::reference {
namespace {

/// Step 11, track list.
SectorTracks join(ConstSpan<TrackList> local, ConstSpan<TrackList> extrapolated,
                  const DetectorShape& shape) {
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
        tracks.records[slot] = {formulas::unmirror(track.state, shape.side_sign(sector)), track.id,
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

/// What the stage and each of its substages work with.
struct SectorTracker {
  SectorTracker(const Clusters& clusters, const Conditions& conditions, SimdTarget simd)
      : detector(conditions.detector()),
        model(conditions.settings),
        routines(tracking_routines(simd)),
        store(clusters, model.run, conditions.calibration, detector) {
    validate(conditions.calibration, detector);
  }

  /// Does step 1 for each sector, and then `work(hits)` while those hits are in cache.
  template <class Work>
  void for_each_sector(const Work& work) {
    for_each_index(kSectors,
                   [&](std::uint32_t sector) { work(hits[sector] = store.convert(sector)); });
  }

  /// Steps 10 and 11.
  [[nodiscard]] SectorTracks extended(ConstSpan<TrackList> local) const {
    std::vector<TrackList> extrapolated(kSectors);
    if (model.extend.enabled) {
      for_each_index(detector.sectors(), [&](std::uint32_t sector) {
        extrapolated[sector] = extrapolate_into(sector, hits, local, model, routines);
      });
    }
    return join(local, extrapolated, detector);
  }

  Detector detector;
  TrackingModel model;
  TrackingRoutines routines;
  HitStore store;
  HostArray<SectorHits> hits = HostArray<SectorHits>(kSectors);
};

}  // namespace

SectorTracks find_tracks(const Clusters& clusters, const Conditions& conditions, SimdTarget simd) {
  SectorTracker t(clusters, conditions, simd);
  const bool keep_trace = conditions.settings.processing.trace;
  std::vector<TrackList> local(kSectors);
  std::vector<SectorLinks> traced_links(kSectors);
  std::vector<TrackletList> traced_tracklets(kSectors);
  t.for_each_sector([&](const SectorHits& hits) {
    SectorLinks links = find_links(hits, t.model, t.routines);
    const Tracklets tracklets = construct_tracklets(hits, links, t.model, t.routines);
    local[hits.sector] = select_tracks(hits, tracklets, t.model);
    if (!keep_trace) return;
    traced_links[hits.sector] = std::move(links);
    traced_tracklets[hits.sector] = list_of(tracklets, hits.side);
  });
  SectorTracks tracks = t.extended(local);
  if (keep_trace) {
    HitLinks links = joined(ConstSpan<SectorLinks>(traced_links));
    TrackletList list = joined(ConstSpan<TrackletList>(traced_tracklets));
    tracks.trace = {std::move(links.up), std::move(links.down), std::move(list.records),
                    std::move(list.clusters), std::move(list.dead_rows)};
  }
  return tracks;
}

HitLinks find_hit_links(const Clusters& clusters, const Conditions& conditions, SimdTarget simd) {
  SectorTracker t(clusters, conditions, simd);
  std::vector<SectorLinks> links(kSectors);
  t.for_each_sector(
      [&](const SectorHits& hits) { links[hits.sector] = find_links(hits, t.model, t.routines); });
  return joined(ConstSpan<SectorLinks>(links));
}

TrackletList construct_tracklet_list(const Clusters& clusters, const HitLinks& links,
                                     const Conditions& conditions, SimdTarget simd) {
  validate(links, clusters, conditions.detector());
  SectorTracker t(clusters, conditions, simd);
  std::vector<TrackletList> lists(kSectors);
  t.for_each_sector([&](const SectorHits& hits) {
    lists[hits.sector] =
        list_of(construct_tracklets(hits, links_in(hits, links), t.model, t.routines), hits.side);
  });
  return joined(ConstSpan<TrackletList>(lists));
}

SectorTracks select_local_tracks(const Clusters& clusters, const TrackletList& tracklets,
                                 const Conditions& conditions, SimdTarget simd) {
  validate(tracklets, clusters, conditions.detector());
  SectorTracker t(clusters, conditions, simd);
  std::vector<TrackList> local(kSectors);
  t.for_each_sector([&](const SectorHits& hits) {
    local[hits.sector] = select_tracks(hits, tracklets_in(hits, tracklets, clusters), t.model);
  });
  const std::vector<TrackList> none(kSectors);
  return join(local, none, t.detector);
}

SectorTracks extrapolate_tracks(const Clusters& clusters, const SectorTracks& local,
                                const Conditions& conditions, SimdTarget simd) {
  validate_local_tracks(local, clusters, conditions.detector());
  SectorTracker t(clusters, conditions, simd);
  std::vector<TrackList> lists(kSectors);
  t.for_each_sector(
      [&](const SectorHits& hits) { lists[hits.sector] = tracks_in(hits, local, clusters); });
  return t.extended(lists);
}

}  // namespace driftlock::reference
