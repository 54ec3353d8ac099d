// The oracle of step 7 of docs/merging.md, loopers, which tries every pair of ends.

#include "property-tests/oracles/leg_fit.hpp"

#include <algorithm>
#include <numeric>

namespace driftlock::oracle {
namespace {

using namespace formulas;

struct CurvedEnd {
  LooperEnd end;
  std::uint32_t track;
  float least_cost = kNoTurn;
  const CurvedEnd* choice = nullptr;
};

float cost_of_joining(const CurvedEnd& a, const CurvedEnd& b, const MergingModel& model) {
  if (a.track == b.track || (a.end.curvature > 0) == (b.end.curvature > 0)) return kNoTurn;
  const LooperEnd& left = a.end.curvature > 0 ? a.end : b.end;
  const LooperEnd& right = a.end.curvature > 0 ? b.end : a.end;
  const float reach = bearing_reach(left.coil);
  const bool is_near = std::fabs(left.coil.bearing_y - right.coil.bearing_y) <= reach &&
                       std::fabs(left.z - right.z) <= kMaxPartnerZCm &&
                       are_alike(left.coil, right.coil, reach);
  return is_near ? turn_cost(left, right, model) : kNoTurn;
}

struct Join {
  std::uint32_t from, to;  ///< The track whose end chose, and the one that it chose.
  bool is_same_leg;
};

std::vector<Join> joins_of(const std::vector<Leg>& legs, const MergingModel& model,
                           const MergedTracks& merged) {
  std::vector<CurvedEnd> ends;
  for (std::uint32_t i = 0; i < legs.size(); ++i) {
    const LegFit& fit = legs[i].fit;
    const float dedx = merged.records[i].dedx_total.back();
    if (is_curved(fit.inner, model)) ends.push_back({looper_end(fit, false, dedx, model), i});
    if (is_curved(fit.outer, model)) ends.push_back({looper_end(fit, true, dedx, model), i});
  }
  for (CurvedEnd& a : ends) {
    for (const CurvedEnd& b : ends) {
      const float cost = cost_of_joining(a, b, model);
      if (cost < a.least_cost) std::tie(a.least_cost, a.choice) = std::pair(cost, &b);
    }
  }
  std::vector<Join> joins;
  for (const CurvedEnd& a : ends) {
    if (a.choice == nullptr) continue;
    const std::size_t limit = a.choice->choice == &a ? kCostOfMutualChoice : kCostOfAnyChoice;
    if (a.least_cost >= model.merge.looper_cost[limit]) continue;
    joins.push_back({a.track, a.choice->track,
                     spiral_between(a.end, a.choice->end, model.tracking.shape).is_same_leg});
  }
  return joins;
}

}  // namespace

void number_legs(const std::vector<Leg>& legs, const MergingModel& model, MergedTracks& merged) {
  const std::vector<Join> joins = joins_of(legs, model, merged);
  std::vector<std::uint32_t> looper(legs.size());
  std::iota(looper.begin(), looper.end(), 0);
  for (std::vector<std::uint32_t> before; std::exchange(before, looper) != looper;) {
    for (const Join& join : joins) {
      looper[join.from] = looper[join.to] = std::min(looper[join.from], looper[join.to]);
    }
  }
  const auto age_of = [&](std::uint32_t i) {
    const bool is_joined_twice = std::ranges::count(joins, i, &Join::from) == 2;
    return std::pair(leg_age(legs[i].fit, is_joined_twice, model.tracking.field), i);
  };
  for (std::uint32_t i = 0; i < legs.size(); ++i) {
    std::uint32_t earlier = 0;
    std::uint32_t primary = i;
    for (std::uint32_t other = 0; other < legs.size(); ++other) {
      if (other == i || looper[other] != looper[i]) continue;
      if (age_of(other) < age_of(i)) ++earlier;
      if (age_of(other) < age_of(primary)) primary = other;
    }
    const bool is_piece_of_primary = std::ranges::any_of(joins, [&](const Join& join) {
      return join.from == i && join.to == primary && join.is_same_leg;
    });
    if (is_piece_of_primary) continue;
    merged.records[i].leg = earlier;
    merged.records[i].primary = primary;
  }
}

}  // namespace driftlock::oracle
