#include <driftlock/reference/tracking/steps.hpp>

#include <algorithm>

namespace driftlock::reference {
namespace {

/// For each hit of the sector, the greatest weight among the tracklets that use it.
HostArray<std::uint32_t> best_weights(const SectorHits& hits, ConstSpan<Candidate> tracklets) {
  HostArray<std::uint32_t> best(hits.count(), 0);
  const ClusterId first_id = hits.first_id();
  for (const Candidate& c : tracklets) {
    if (c.hits == 0) continue;
    for (std::uint32_t row = c.first_row; row <= c.last_row; ++row) {
      const ClusterId hit = c.row_hit[row];
      if (hit < kDeadRow) best[hit - first_id] = std::max(best[hit - first_id], c.weight);
    }
  }
  return best;
}

struct Piece {
  std::uint32_t hits = 0, shared = 0, gap = 0, first_row = 0, last_row = 0;
};

void cut_into_tracks(const Candidate& c, ConstSpan<std::uint32_t> best, ClusterId first_id,
                     const TrackingModel& model, TrackList& tracks) {
  const std::uint32_t least = model.select.min_hits < 0 ? formulas::minimum_hits(c.state, model)
                                                        : std::max(model.select.min_hits, 1);
  const float floor = model.select.shared_floor * static_cast<float>(least);
  std::array<ClusterId, kRows> taken;
  Piece piece;
  for (std::uint32_t row = c.first_row; row <= c.last_row; ++row) {
    const ClusterId hit = c.row_hit[row];
    const bool owned = hit < kDeadRow && best[hit - first_id] <= c.weight;
    const float allowance =
        model.select.shared_fraction * std::max(static_cast<float>(piece.hits), floor);
    if (owned || (hit < kDeadRow && static_cast<float>(piece.shared) <= allowance)) {
      if (piece.hits == 0) piece.first_row = row;
      taken[piece.hits++] = hit;
      piece.shared += owned ? 0 : 1;
      piece.last_row = row;
      piece.gap = 0;
    } else if (hit != kDeadRow) {
      ++piece.gap;
    }
    if (std::cmp_less_equal(piece.gap, model.follow.max_gap) && row < c.last_row) continue;
    if (piece.hits >= least) {
      const auto id = static_cast<std::uint32_t>(tracks.entries.size());
      tracks.entries.push_back({{c.state, id, 0}, piece.first_row, piece.last_row});
      tracks.clusters.push_back(ConstSpan<ClusterId>(taken.data(), piece.hits));
    }
    piece = {};
  }
}

}  // namespace

TrackList select_tracks(const SectorHits& hits, const Tracklets& tracklets,
                        const TrackingModel& model) {
  const HostArray<std::uint32_t> best = best_weights(hits, tracklets.by_slab);
  TrackList tracks;
  tracks.clusters.value.reserve(hits.count());
  for (const Candidate* c : tracklets.ascending) {
    if (c->hits > 0) cut_into_tracks(*c, best, hits.first_id(), model, tracks);
  }
  return tracks;
}

}  // namespace driftlock::reference
