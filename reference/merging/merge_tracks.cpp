// The reference's merger, which runs the steps of docs/merging.md in order. It takes tracks in the
// order of time, so that the clusters which they read stay in the cache.

#include "reference/merging/extension.hpp"
#include "reference/merging/steps.hpp"
#include "reference/parallel.hpp"
#include "reference/row_lookup.hpp"
#include "reference/stages.hpp"
#include "reference/time_order.hpp"

namespace driftlock::reference {
namespace {

/// Legs are fitted in batches of this many, which are sorted to fill the lanes and stay in cache.
constexpr std::size_t kLegsPerBatch = 256;

/// Step 3, collection. Adds a sector track's clusters in the rows that are still empty. The track
/// that has the innermost cluster gives the seed.
void add_part(const MergerInput& input, std::uint32_t part, Leg& leg) {
  const std::uint32_t first_row_before = leg.first_row;
  const std::uint32_t end_row_before = leg.end_row;
  prefetch(input.tracks.clusters[part], input.clusters.records.data());
  RowLookup row_of(input.clusters);
  for (const ClusterId id : input.tracks.clusters[part]) {
    const std::uint32_t global_row = row_of(id);
    const std::uint32_t row = global_row % kRows;
    if (leg.use[row] != RowUse::kEmpty) continue;
    leg.use[row] = RowUse::kUnreached;
    leg.sector[row] = global_row / kRows;
    leg.cluster[row] = id;
    leg.first_row = std::min(leg.first_row, row);
    leg.end_row = std::max(leg.end_row, row + 1);
  }
  if (leg.end_row != end_row_before) leg.outer_part = part;
  if (leg.first_row == first_row_before) return;
  leg.inner_part = part;
  leg.fit.inner_sector = group_of(input.tracks.sector_start, part);
  leg.fit.inner =
      formulas::seed_state(input.tracks.records[part].state, leg.fit.inner_sector, input.model);
}

/// Step 1, segments. An extrapolated track, or one whose fit is not usable, gets an empty fit.
HostArray<LegFit> fit_segments(const MergerInput& input, FitLegs fit_legs) {
  HostArray<LegFit> fits(input.tracks.size());
  const HostArray<std::uint32_t> order =
      in_time_order(input.clusters, fits.size(),
                    [&](std::uint32_t i) { return first_of(input.tracks.clusters[i]); });
  for_each_batch(fits.size(), kLegsPerBatch, [&](std::size_t first, std::size_t last) {
    std::vector<Leg> legs(last - first);
    for (std::size_t i = first; i < last; ++i) {
      if (input.tracks.records[order[i]].extrapolated == 0) {
        add_part(input, order[i], legs[i - first]);
      }
    }
    fit_legs(input, FitKind::kSegment, legs);
    for (std::size_t i = first; i < last; ++i) {
      const Leg& leg = legs[i - first];
      fits[order[i]] =
          leg.is_usable(input.model.min_segment_hits, input.detector) ? leg.fit : LegFit{};
    }
  });
  return fits;
}

struct GroupLegs {
  std::vector<HostArray<Leg>> batches;  ///< These own the legs.
  std::vector<const Leg*> by_group;
};

/// Step 4, the final fit. Step 6, dE/dx, runs with it, while the clusters are in the lanes.
GroupLegs fit_groups(const MergerInput& input, const Lists& groups, ConstSpan<LegFit> segments,
                     FitLegs fit_legs) {
  const std::size_t count = groups.start.size() - 1;
  const HostArray<std::uint32_t> order = in_time_order(input.clusters, count, [&](std::uint32_t i) {
    return first_of(input.tracks.clusters[groups[i][0]]);
  });
  GroupLegs all{std::vector<HostArray<Leg>>(round_up(count, kLegsPerBatch) / kLegsPerBatch),
                std::vector<const Leg*>(count)};
  const LegExtender extender(input, segments);
  for_each_batch(count, kLegsPerBatch, [&](std::size_t first, std::size_t last) {
    HostArray<Leg>& legs = all.batches[first / kLegsPerBatch];
    legs.resize(last - first);
    for (std::size_t i = first; i < last; ++i) {
      all.by_group[order[i]] = &legs[i - first];
      for (const std::uint32_t part : groups[order[i]]) add_part(input, part, legs[i - first]);
      extender.extend(legs[i - first]);
      // The map and dE/dx need the drift length, which a segment's fit knows better than the seed.
      const LegFit& longest = segments[groups[order[i]][0]];
      if (longest.fitted == 0) continue;
      formulas::set_offset(legs[i - first].fit.inner,
                           formulas::anchored(longest, input.model.tracking).z_offset);
    }
    fit_legs(input, FitKind::kFinal, legs);
  });
  return all;
}

/// Writes each track's lists of fitted and of rejected clusters.
void list_clusters(ConstSpan<const Leg*> legs, MergedTracks& merged) {
  merged.clusters.start.resize(legs.size() + 1);
  merged.rejected.start.resize(legs.size() + 1);
  for_each_index(legs.size(), [&](std::uint32_t i) {
    const Leg& leg = *legs[i];
    merged.clusters.start[i] = leg.fit.fitted;
    merged.rejected.start[i] =
        kRows - leg.fit.fitted - std::count(leg.use.begin(), leg.use.end(), RowUse::kEmpty);
  });
  for (Lists* lists : {&merged.clusters, &merged.rejected}) {
    counts_to_starts(lists->start);
    lists->value.resize(lists->start.back());
  }
  for_each_index(legs.size(), [&](std::uint32_t i) {
    const Leg& leg = *legs[i];
    ClusterId* fitted = merged.clusters.value.data() + merged.clusters.start[i];
    ClusterId* rejected = merged.rejected.value.data() + merged.rejected.start[i];
    for (std::uint32_t row = leg.first_row; row < leg.end_row; ++row) {
      if (leg.use[row] == RowUse::kEmpty) continue;
      *(leg.use[row] == RowUse::kFitted ? fitted++ : rejected++) = leg.cluster[row];
    }
  });
}

}  // namespace

MergedTracks merge_tracks(const Clusters& clusters, const SectorTracks& tracks,
                          const Conditions& conditions, SimdTarget simd) {
  const MergerInput input{clusters, tracks, conditions.calibration,
                          MergingModel(conditions.settings), conditions.detector()};
  validate(conditions.calibration, input.detector);
  const MergingModel& model = input.model;
  const FitLegs fit_legs = leg_fitter(simd);

  const HostArray<LegFit> segments = fit_segments(input, fit_legs);
  const GroupLegs fitted =
      fit_groups(input, group_segments(tracks, segments, model), segments, fit_legs);

  // Step 5, finished tracks.
  std::vector<const Leg*> legs;
  for (const Leg* leg : fitted.by_group) {
    const std::uint32_t min_hits = formulas::minimum_hits(leg->fit.inner, model.tracking);
    if (leg->is_usable(min_hits - kSpareHits, input.detector)) legs.push_back(leg);
  }
  check_track_count(legs.size());

  MergedTracks merged;
  merged.records.resize(legs.size());
  for_each_index(legs.size(), [&](std::uint32_t i) {
    merged.records[i] = formulas::finished_track(legs[i]->fit, i, model);
    merged.records[i].dedx_total = legs[i]->dedx_total;
    merged.records[i].dedx_peak = legs[i]->dedx_peak;
  });
  number_legs(legs, model, merged.records);
  list_clusters(legs, merged);
  merged.attachment = attach_clusters(input, legs, merged.records);
  return merged;
}

}  // namespace driftlock::reference
