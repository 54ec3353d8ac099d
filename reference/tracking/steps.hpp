#pragma once

// Steps 2 to 10 of docs/tracking.md, in order. Each function works on one sector.

#include "reference/tracking/candidate.hpp"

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

/// Steps 2 and 3. Gives the links that are mutual.
SectorLinks find_links(const SectorHits& hits, const TrackingModel& model,
                       const TrackingRoutines& routines);

/// One tracklet for each start hit. A rejected one has no hits.
struct Tracklets {
  std::vector<HostArray<Candidate>> batches;  ///< They own the tracklets, in no useful order.
  std::vector<const Candidate*> ascending;    ///< The same tracklets by ascending start hit.
};

/// Steps 4 to 8.
Tracklets construct_tracklets(const SectorHits& hits, const SectorLinks& links,
                              const TrackingModel& model, const TrackingRoutines& routines);

/// Step 9. Shares out contested hits, and cuts the tracklets into local tracks.
TrackList select_tracks(const SectorHits& hits, const Tracklets& tracklets,
                        const TrackingModel& model);

/// Step 10. Continues the local tracks of the two neighbouring sectors into `target`.
TrackList extrapolate_into(std::uint32_t target, ConstSpan<SectorHits> hits,
                           ConstSpan<TrackList> local, const TrackingModel& model,
                           const TrackingRoutines& routines);

}  // namespace driftlock::reference
