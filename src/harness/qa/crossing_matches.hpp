#pragma once

#include <driftlock/harness/qa/quality.hpp>

#include <algorithm>
#include <cmath>

namespace driftlock::harness {

/// How far from a crossing a cluster may lie and still match it.
struct MatchWindow {
  double pads, time_bins;
};

/// A track's charge spreads further in a row that is taller than any of ALICE's, and over more
/// pads if those are narrower or more slender than any of ALICE's. The window grows in proportion.
inline MatchWindow match_window(const RowGeometry& row) {
  constexpr float kTallestPadCm = 1.5F, kNarrowestPadCm = 0.416F, kMostHeightPerWidth = 2.5F;
  const float usual_width_cm = std::max(kNarrowestPadCm, row.pad_height_cm / kMostHeightPerWidth);
  return {kMatchPads * std::max(usual_width_cm / row.pad_width_cm, 1.0F),
          kMatchTimeBins * std::max(row.pad_height_cm / kTallestPadCm, 1.0F)};
}

/// Visits the clusters that match a crossing, and returns the closest, if any.
template <class Visit>
const Cluster* visit_matches(const Crossing& crossing, const Clusters& clusters,
                             const Detector& detector, Visit visit) {
  const MatchWindow window = match_window(detector.row[crossing.row]);
  const auto distance_to = [&](const Cluster* c) {
    return std::hypot(double{c->pad()} - crossing.pad, double{c->time_bin()} - crossing.time_bin);
  };
  const ConstSpan<Cluster> row = clusters.row(global_row_of(crossing));
  const Cluster* next = std::partition_point(row.begin(), row.end(), [&](const Cluster& c) {
    return c.time_bin() < crossing.time_bin - window.time_bins;
  });
  const Cluster* closest = nullptr;
  for (; next != row.end() && next->time_bin() <= crossing.time_bin + window.time_bins; ++next) {
    if (std::fabs(double{next->pad()} - crossing.pad) > window.pads) continue;
    visit(*next);
    if (closest == nullptr || distance_to(next) < distance_to(closest)) closest = next;
  }
  return closest;
}

}  // namespace driftlock::harness
