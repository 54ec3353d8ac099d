// The data between substages lies in a frame's slots while they run one by one, and in the trace of
// the result if the whole stage has run. This file turns the one into the other.

#include <driftlock/core/stages.hpp>

namespace driftlock {
namespace {

/// The extrapolator only adds tracks, so its input is part of its result.
SectorTracks local_tracks_among(const SectorTracks& all) {
  check_layout(all);
  SectorTracks local;
  for (std::uint32_t sector = 0; sector < kSectors; ++sector) {
    for (std::uint32_t i = all.sector_start[sector]; i < all.sector_start[sector + 1]; ++i) {
      if (all.records[i].extrapolated != 0) continue;
      local.records.push_back(all.records[i]);
      local.clusters.push_back(all.clusters[i]);
    }
    local.sector_start[sector + 1] = local.size();
  }
  return local;
}

template <class T, class Trace>
void give_trace(std::optional<Product<T>>& product, Trace trace) {
  T traced = product->host();
  traced.trace = std::move(trace);
  product = std::move(traced);
}

}  // namespace

void validate_between(Slot slot, const Frame& frame) {
  const Frame& f = frame;
  switch (slot) {
    case Slot::kPeakCells: return validate(f.peak_cells->host(), f.digits->host());
    case Slot::kLinks:
      return validate(f.links->host(), f.clusters->host(), f.conditions.detector());
    case Slot::kTracklets:
      return validate(f.tracklets->host(), f.clusters->host(), f.conditions.detector());
    case Slot::kLocalTracks:
      return validate_local_tracks(f.local_tracks->host(), f.clusters->host(),
                                   f.conditions.detector());
    case Slot::kDropped: return validate(f.dropped->host(), f.clusters->host());
    case Slot::kChains:
      return validate(f.chains->host(), f.dropped->host(), f.conditions.settings.compress.modes);
    default: return;
  }
}

void expose_trace(Stage stage, Frame& frame) {
  for (const Stage substage : substages_of(stage)) {
    const Slot slot = row_of(substage).gives;
    if (kBetweenSubstages.has(slot))
      visit_slot(
          slot, [](auto& product) { product.reset(); }, frame);
  }
  if (stage == Stage::kClustering && frame.clusters->host().trace)
    frame.peak_cells = *frame.clusters->host().trace;
  if (stage == Stage::kTracking && frame.sector_tracks->host().trace) {
    const TrackingTrace& trace = *frame.sector_tracks->host().trace;
    frame.links = HitLinks{trace.link_up, trace.link_down};
    frame.tracklets = TrackletList{trace.tracklets, trace.tracklet_clusters, trace.dead_rows};
    frame.local_tracks = local_tracks_among(frame.sector_tracks->host());
  }
  if (stage == Stage::kCompression && frame.compressed->host().trace) {
    frame.dropped = frame.compressed->host().trace->dropped;
    frame.chains = frame.compressed->host().trace->chains;
  }
}

void attach_trace(Stage stage, Frame& frame) {
  if (stage == Stage::kClustering) give_trace(frame.clusters, frame.peak_cells->host());
  if (stage == Stage::kTracking) {
    const HitLinks& links = frame.links->host();
    const TrackletList& tracklets = frame.tracklets->host();
    give_trace(frame.sector_tracks, TrackingTrace{links.up, links.down, tracklets.records,
                                                  tracklets.clusters, tracklets.dead_rows});
  }
  if (stage == Stage::kCompression)
    give_trace(frame.compressed, CompressionTrace{frame.dropped->host(), frame.chains->host()});
}

}  // namespace driftlock
