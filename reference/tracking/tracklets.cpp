#include <driftlock/reference/parallel.hpp>
#include <driftlock/reference/tracking/steps.hpp>

namespace driftlock::reference {
namespace {

/// Enough tracklets to fill the lanes of a sweep, and few enough to stay in cache.
constexpr std::size_t kTrackletsPerSweep = 512;

std::vector<Candidate> find_start_hits(const SectorHits& hits, const SectorLinks& links) {
  std::vector<std::pair<std::uint32_t, ClusterId>> starts;
  for (std::uint32_t row = 0; row < kRows; ++row) {
    const RowHits& row_hits = hits.rows[row];
    for (ClusterId id = row_hits.first_id; id < row_hits.first_id + row_hits.count; ++id) {
      if (links.below(id) != kNoIndex || links.above(id) == kNoIndex) continue;
      if (links.above(links.above(id)) != kNoIndex) starts.emplace_back(row, id);
    }
  }
  std::vector<Candidate> candidates(starts.size());
  for (std::size_t i = 0; i < starts.size(); ++i) {
    std::tie(candidates[i].start_row, candidates[i].start_hit) = starts[i];
  }
  return candidates;
}

/// From here on the seed's hits count only if the inward sweep confirms them.
void turn_around(Candidate& c, float side, const TrackingModel& model) {
  c.hits -= c.seed_hits;
  c.misses = 0;
  const bool turned =
      formulas::turn_around(c.state, c.seed_end, row_geometry()[c.seed_end_row], side, model);
  c.next_row = turned ? static_cast<std::int32_t>(c.seed_end_row) : -1;
}

void judge(Candidate& c, const TrackingModel& model) {
  if (c.hits >= formulas::minimum_hits(c.state, model) &&
      formulas::nominal_q(c.state, model) <= model.track.max_q && formulas::is_sane(c.state)) {
    c.weight = formulas::tracklet_weight(c.hits, c.state.chi2);
  } else {
    c.hits = 0;
  }
}

}  // namespace

SectorLinks find_links(const SectorHits& hits, const TrackingModel& model,
                       const TrackingRoutines& routines) {
  SectorLinks links{hits.first_id(), HostArray<ClusterId>(hits.count(), kNoIndex),
                    HostArray<ClusterId>(hits.count(), kNoIndex)};
  for_each_index(kRows - 2 * kLinkRows, [&](std::uint32_t i) {
    if (hits.rows[kLinkRows + i].count > 0)
      routines.link_row(hits, kLinkRows + i, model.link, links);
  });
  // A mutual link is never removed, so cleaning in place gives what cleaning a copy would.
  for (std::uint32_t i = 0; i < hits.count(); ++i) {
    const ClusterId id = links.first_id + i;
    if (links.up[i] != kNoIndex && links.below(links.up[i]) != id) links.up[i] = kNoIndex;
    if (links.down[i] != kNoIndex && links.above(links.down[i]) != id) links.down[i] = kNoIndex;
  }
  return links;
}

std::vector<Candidate> construct_tracklets(const SectorHits& hits, const SectorLinks& links,
                                           const TrackingModel& model,
                                           const TrackingRoutines& routines) {
  std::vector<Candidate> candidates = find_start_hits(hits, links);
  for_each_batch(candidates.size(), kTrackletsPerSweep, [&](std::size_t first, std::size_t last) {
    const Span<Candidate> batch = Span<Candidate>(candidates).slice(first, last);
    routines.fit_seeds(hits, links, model, batch);
    routines.follow(hits, model, Heading::kOutward, batch);
    for (Candidate& c : batch) turn_around(c, hits.side, model);
    routines.follow(hits, model, Heading::kInward, batch);
    for (Candidate& c : batch) judge(c, model);
  });
  return candidates;
}

}  // namespace driftlock::reference
