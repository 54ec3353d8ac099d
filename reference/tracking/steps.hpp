#pragma once

// The steps of sector tracking, in order. docs/tracking.md has the rules that they follow.

#include <driftlock/reference/tracking/candidate.hpp>

namespace driftlock::reference {

/// Tracks of one sector, still mirrored on side C.
struct TrackList {
  struct Entry {
    SectorTrack track;
    std::uint32_t first_row, last_row;
  };
  std::vector<Entry> entries;
  Lists clusters = Lists::none();
};

/// Links that are mutual.
SectorLinks find_links(const SectorHits& hits, const TrackingModel& model,
                       const TrackingRoutines& routines);

/// One for each start hit. A rejected one has no hits.
struct Tracklets {
  std::vector<HostArray<Candidate>> batches;
  std::vector<const Candidate*> ascending;
};

Tracklets construct_tracklets(const SectorHits& hits, const SectorLinks& links,
                              const TrackingModel& model, const TrackingRoutines& routines);

/// Shares out contested hits, and cuts the tracklets into local tracks.
TrackList select_tracks(const SectorHits& hits, const Tracklets& tracklets,
                        const TrackingModel& model);

/// Continues the local tracks of the two neighbouring sectors into `target`.
TrackList extrapolate_into(std::uint32_t target, ConstSpan<SectorHits> hits,
                           ConstSpan<TrackList> local, const TrackingModel& model,
                           const TrackingRoutines& routines);

}  // namespace driftlock::reference
