#pragma once

#include <driftlock/harness/qa/quality.hpp>

#include <algorithm>
#include <cmath>

namespace driftlock::harness {

/// Visits the clusters that match a crossing, and returns the closest, if any.
template <class Visit>
const Cluster* visit_matches(const Crossing& crossing, const Clusters& clusters, Visit visit) {
  const auto distance_to = [&](const Cluster* c) {
    return std::hypot(double{c->pad()} - crossing.pad, double{c->time_bin()} - crossing.time_bin);
  };
  const ConstSpan<Cluster> row = clusters.row(global_row_of(crossing));
  const Cluster* next = std::partition_point(row.begin(), row.end(), [&](const Cluster& c) {
    return c.time_bin() < crossing.time_bin - kMatchTimeBins;
  });
  const Cluster* closest = nullptr;
  for (; next != row.end() && next->time_bin() <= crossing.time_bin + kMatchTimeBins; ++next) {
    if (std::fabs(double{next->pad()} - crossing.pad) > kMatchPads) continue;
    visit(*next);
    if (closest == nullptr || distance_to(next) < distance_to(closest)) closest = next;
  }
  return closest;
}

}  // namespace driftlock::harness
