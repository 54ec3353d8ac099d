// Step 6 of docs/merging.md, loopers: the ends of legs pair up, and the legs are numbered.

#include "reference/merging/slope_index.hpp"
#include "reference/merging/steps.hpp"
#include "reference/parallel.hpp"

namespace driftlock::reference {
namespace {

using formulas::LooseEnd;

/// For each leg, the leg whose outer end best matches its own, or kNoIndex. Without `outer`, the
/// inner ends are compared.
HostArray<std::uint32_t> best_turns(ConstSpan<const Leg*> legs, bool outer,
                                    const MergingModel& model) {
  // An end that is curved enough to belong to a looper.
  struct Offer {
    LooseEnd end;
    std::uint32_t leg, side;
  };
  std::vector<Offer> offers;
  std::array<SlopeIndex<LooseEnd>, 2> by_side;
  for (std::uint32_t i = 0; i < legs.size(); ++i) {
    const LegFit& fit = legs[i]->fit;
    if (formulas::nominal_q(outer ? fit.outer : fit.inner, model.tracking) < model.merge.looper_q) {
      continue;
    }
    offers.push_back({formulas::loose_end(fit, outer, model.tracking.field), i,
                      (outer ? fit.outer_sector : fit.inner_sector) / kSectorsPerSide});
    by_side[offers.back().side].add(offers.back().end, i);
  }
  for (SlopeIndex<LooseEnd>& index : by_side) index.sort();

  HostArray<std::uint32_t> best(legs.size(), kNoIndex);
  for_each_index(offers.size(), [&](std::uint32_t i) {
    const Offer& own = offers[i];
    std::pair<float, std::uint32_t> least(model.merge.looper_chi2, 0);
    by_side[own.side].for_each_near(
        -own.end.dz_ds, own.end.z, model.merge.max_slope,
        [&](const LooseEnd& other) { return formulas::circle_chi2(own.end, other) <= least.first; },
        [&](const LooseEnd& other, std::uint32_t leg) {
          if (leg == own.leg) return;
          const std::pair mismatch(formulas::turn_chi2(own.end, other), leg);
          if (!(mismatch < least)) return;
          least = mismatch;
          best[own.leg] = leg;
        });
  });
  return best;
}

}  // namespace

/// Step 6, loopers.
void number_legs(ConstSpan<const Leg*> legs, const MergingModel& model, Span<MergedTrack> tracks) {
  if (!model.has_field) return;
  std::array<HostArray<std::uint32_t>, 2> turns;
  for_each_index(2, [&](std::uint32_t end) { turns[end] = best_turns(legs, end == 1, model); });

  std::vector<std::pair<float, std::uint32_t>> upward;
  for (std::uint32_t i = 0; i < legs.size(); ++i) {
    if (turns[0][i] == kNoIndex && turns[1][i] == kNoIndex) continue;
    upward.emplace_back(formulas::leg_height(legs[i]->fit), i);
  }
  std::sort(upward.begin(), upward.end());
  // Going upward, each leg hands its number on to the partners that have none yet. So a leg with
  // two lower partners follows the lower of them.
  std::vector<bool> is_settled(legs.size());
  for (const auto& [height, i] : upward) {
    is_settled[i] = true;
    for (const HostArray<std::uint32_t>& partner : turns) {
      const std::uint32_t next = partner[i];
      if (next == kNoIndex || partner[next] != i || is_settled[next]) continue;
      is_settled[next] = true;
      tracks[next].leg = tracks[i].leg + 1;
      tracks[next].primary = tracks[i].primary;
    }
  }
}

}  // namespace driftlock::reference
