// Steps 2 to 8 of docs/tracking.md for one sector, around their vectorised parts in routines.cpp.

#include "reference/parallel.hpp"
#include "reference/time_order.hpp"
#include "reference/tracking/steps.hpp"

namespace driftlock::reference {
namespace {

/// Enough tracklets to fill the lanes of a sweep, and few enough to stay in cache.
constexpr std::size_t kTrackletsPerSweep = 512;

/// A start hit's row and id.
using Start = std::pair<std::uint32_t, ClusterId>;

/// Step 3, cleaning. Removes each link whose target does not link back. A branch would often be
/// mispredicted, so there is none: a missing link reads the last hit's answer and stays missing,
/// and setting all bits of a link makes it kNoIndex.
void keep_mutual(Span<ClusterId> links, ConstSpan<ClusterId> back, ClusterId first_id) {
  const auto count = static_cast<std::uint32_t>(links.size());
  for (std::uint32_t i = 0; i < count; ++i) {
    const ClusterId answer = back[std::min(links[i] - first_id, count - 1)];
    links[i] |= -static_cast<ClusterId>(answer != first_id + i);
  }
}

/// Step 4, start hits.
std::vector<Start> find_start_hits(const SectorHits& hits, const SectorLinks& links) {
  std::vector<Start> starts;
  for (std::uint32_t row = 0; row < hits.detector->rows; ++row) {
    const RowHits& row_hits = hits.rows[row];
    for (ClusterId id = row_hits.first_id; id < row_hits.first_id + row_hits.count; ++id) {
      if ((links.below(id) == kNoIndex ? links.above(id) : kNoIndex) == kNoIndex) continue;
      if (links.above(links.above(id)) != kNoIndex) starts.emplace_back(row, id);
    }
  }
  return starts;
}

/// Step 7, inward search, begins here. From now on a hit of the seed counts only once the search
/// has taken it.
void turn_around(Candidate& c, const SectorHits& hits, const TrackingModel& model) {
  c.hits -= c.seed_hits;
  c.misses = 0;
  const bool turned = formulas::turn_around(c.state, c.seed_end, hits.detector->row[c.seed_end_row],
                                            hits.side, model);
  c.next_row = turned ? static_cast<std::int32_t>(c.seed_end_row) : -1;
}

/// Step 8, acceptance.
void accept_or_reject(Candidate& c, const TrackingModel& model) {
  if (c.hits >= formulas::minimum_hits(c.state, model) &&
      formulas::nominal_q(c.state, model) <= model.track.max_q &&
      formulas::is_sane(c.state, model.shape)) {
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
  for_each_index(model.shape.rows - 2 * kLinkRows, [&](std::uint32_t i) {
    if (hits.rows[kLinkRows + i].count > 0)
      routines.link_row(hits, kLinkRows + i, model.link, links);
  });
  // A mutual link is never removed, so cleaning in place gives what cleaning a copy would.
  keep_mutual(links.up, links.down, links.first_id);
  keep_mutual(links.down, links.up, links.first_id);
  return links;
}

Tracklets construct_tracklets(const SectorHits& hits, const SectorLinks& links,
                              const TrackingModel& model, const TrackingRoutines& routines) {
  const std::vector<Start> starts = find_start_hits(hits, links);
  // Start hits are batched by slabs of z, so that a batch reads hits that lie close together. The
  // order changes no result, so it does no harm that far-apart slabs may share a number.
  constexpr std::uint32_t kSlabs = 1024;
  HostArray<std::uint32_t> order = ordered_by(starts.size(), kSlabs, [&](std::uint32_t i) {
    const float z = hits.point(starts[i].first, starts[i].second).z;
    return static_cast<std::uint32_t>(std::fabs(z) / (kSlabBins * model.run.drift_per_bin)) %
           kSlabs;
  });
  const std::size_t batches = round_up(starts.size(), kTrackletsPerSweep) / kTrackletsPerSweep;
  Tracklets tracklets{std::vector<HostArray<Candidate>>(batches),
                      std::vector<const Candidate*>(starts.size())};
  for_each_batch(starts.size(), kTrackletsPerSweep, [&](std::size_t first, std::size_t last) {
    // The seed fit needs ascending start rows, and a batch may span several slabs.
    std::sort(&order[first], order.data() + last);
    HostArray<Candidate>& batch = tracklets.batches[first / kTrackletsPerSweep];
    batch.resize(last - first);
    for (std::size_t i = first; i < last; ++i) {
      Candidate& c = batch[i - first];
      std::tie(c.start_row, c.start_hit) = starts[order[i]];
      tracklets.ascending[order[i]] = &c;
    }
    routines.fit_seeds(hits, links, model, batch);
    routines.follow(hits, model, Heading::kOutward, batch);  // Step 6, outward search.
    for (Candidate& c : batch) turn_around(c, hits, model);
    routines.follow(hits, model, Heading::kInward, batch);
    for (Candidate& c : batch) accept_or_reject(c, model);
  });
  return tracklets;
}

}  // namespace driftlock::reference
