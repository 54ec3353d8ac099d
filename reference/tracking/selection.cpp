// Step 9 of docs/tracking.md: hits are shared out, and tracklets are cut into local tracks.

#include "reference/tracking/steps.hpp"

#include <algorithm>

namespace driftlock::reference {
namespace {

ConstSpan<ClusterId> rows_of(const Candidate& c) {
  return ConstSpan<ClusterId>(c.row_hit).slice(c.first_row, c.last_row + 1);
}

/// For each hit of the sector, the greatest weight among the tracklets that use it.
HostArray<std::uint32_t> best_weights(const SectorHits& hits, const Tracklets& tracklets) {
  // kEmptyRow and kDeadRow are clamped to a spare place at the end, which is quicker than a branch.
  const std::uint32_t spare = hits.count();
  HostArray<std::uint32_t> best(spare + std::size_t{1}, 0);
  const ClusterId first_id = hits.first_id();
  for (const HostArray<Candidate>& batch : tracklets.batches) {
    for (const Candidate& c : batch) {
      if (c.hits == 0) continue;
      const std::uint32_t weight = c.weight;
      for (const ClusterId hit : rows_of(c)) {
        std::uint32_t& greatest = best[std::min(hit - first_id, spare)];
        greatest = std::max(greatest, weight);
      }
    }
  }
  best[spare] = kNoIndex;  // Above every weight, so a row without a hit never counts as owned.
  return best;
}

/// A quick test that changes no result. Most tracklets repeat a better one, and own too few hits
/// for any piece to reach `fewest`, even with all the hits that it may share.
bool may_give_a_track(const Candidate& c, ConstSpan<std::uint32_t> best, ClusterId first_id,
                      std::uint32_t fewest, float floor, const SelectSettings& settings) {
  const auto spare = static_cast<std::uint32_t>(best.size() - 1);
  std::uint32_t owned = 0;
  for (const ClusterId hit : rows_of(c))
    owned += static_cast<std::uint32_t>(best[std::min(hit - first_id, spare)] <= c.weight);
  // A piece may take one shared hit beyond its fraction, and one more allows for rounding here.
  constexpr std::uint32_t kSlackHits = 2;
  const auto hits = static_cast<float>(fewest);
  return static_cast<float>(owned + kSlackHits) +
             settings.shared_fraction * std::max(hits, floor) >=
         hits;
}

struct Piece {
  std::uint32_t hits = 0, shared = 0, gap = 0, first_row = 0, last_row = 0;
};

void cut_into_tracks(const Candidate& c, ConstSpan<std::uint32_t> best, ClusterId first_id,
                     const TrackingModel& model, TrackList& tracks) {
  const std::uint32_t fewest = model.select.min_hits < 0 ? formulas::minimum_hits(c.state, model)
                                                         : std::max(model.select.min_hits, 1);
  const float floor = model.select.shared_floor * static_cast<float>(fewest);
  if (!may_give_a_track(c, best, first_id, fewest, floor, model.select)) return;
  const std::uint32_t weight = c.weight;
  const std::uint32_t last_row = c.last_row;
  const std::int32_t max_gap = model.follow.max_gap;
  std::array<ClusterId, kRows> taken;
  Piece piece;
  const auto may_share = [&] {
    return static_cast<float>(piece.shared) <=
           model.select.shared_fraction * std::max(static_cast<float>(piece.hits), floor);
  };
  // The loop ends as soon as too few rows are left for a track.
  for (std::uint32_t row = c.first_row; piece.hits + (last_row + 1 - row) >= fewest; ++row) {
    const ClusterId hit = c.row_hit[row];
    const bool owned = hit < kDeadRow && best[hit - first_id] <= weight;
    if (owned || (hit < kDeadRow && may_share())) {
      if (piece.hits == 0) piece.first_row = row;
      taken[piece.hits++] = hit;
      piece.shared += owned ? 0 : 1;
      piece.last_row = row;
      piece.gap = 0;
    } else if (hit != kDeadRow) {
      ++piece.gap;
    }
    if (static_cast<std::int32_t>(piece.gap) <= max_gap && row < last_row) continue;
    if (piece.hits >= fewest) {
      const auto id = static_cast<std::uint32_t>(tracks.entries.size());
      tracks.entries.push_back({{c.state, id, 0}, piece.first_row, piece.last_row});
      tracks.clusters.push_back(ConstSpan<ClusterId>(taken.data(), piece.hits));
    }
    piece = {};
  }
}

}  // namespace

/// Step 9, selection.
TrackList select_tracks(const SectorHits& hits, const Tracklets& tracklets,
                        const TrackingModel& model) {
  const HostArray<std::uint32_t> best = best_weights(hits, tracklets);
  TrackList tracks;
  tracks.clusters.value.reserve(hits.count());
  for (const Candidate* c : tracklets.ascending) {
    if (c->hits > 0) cut_into_tracks(*c, best, hits.first_id(), model, tracks);
  }
  return tracks;
}

}  // namespace driftlock::reference
