#pragma once

// The part of the merger's oracle that deals with one leg.

#include <driftlock/core/backend.hpp>
#include <driftlock/core/formulas/merging.hpp>

#include <map>

namespace driftlock::oracle {

struct LegHit {
  ClusterId id;
  std::uint32_t sector;
  formulas::Point point;
  bool reached = false, fitted = false;
  float path_cm = 0;
  formulas::Prediction<float> prediction = formulas::no_prediction<float>();
};

struct Leg {
  std::map<std::uint32_t, LegHit> hits;  ///< By row.
  LegFit fit{};
};

bool is_usable(const LegFit& fit, std::uint32_t min_hits);

formulas::Point point_of(const Clusters& clusters, ClusterId id, const RunSettings& run);

/// Fits the clusters of the sector tracks `parts`, of which the earlier ones win a row. `longest`
/// is the first one's own fit, if it has one yet.
Leg fit_leg(const Clusters& clusters, const SectorTracks& tracks,
            const std::vector<std::uint32_t>& parts, const LegFit& longest, int rounds,
            const Conditions& conditions);

ChargeMeans energy_loss(const Clusters& clusters, const Leg& leg, std::uint16_t Cluster::*charge,
                        const Conditions& conditions);

}  // namespace driftlock::oracle
