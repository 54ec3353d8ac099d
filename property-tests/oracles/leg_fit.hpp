#pragma once

// The part of the oracle of docs/merging.md that deals with one leg: the fit of steps 1 and 4, and
// the extension, and step 6.

#include <driftlock/core/backend.hpp>
#include <driftlock/core/formulas/merging.hpp>

#include <map>

namespace driftlock::oracle {

struct LegHit {
  ClusterId id;
  std::uint32_t sector;
  formulas::Point point;  ///< As measured, with the distortion in it.
  // The latest pass leaves these.
  bool reached = false, fitted = false;
  float path_cm = 0;  ///< The track's path across the row.
  float excess = 0;   ///< Of the cluster's two squared widths together.
  formulas::Prediction<float> prediction = formulas::no_prediction<float>();
};

struct Leg {
  std::map<std::uint32_t, LegHit> hits;  ///< By row.
  LegFit fit{};
};

bool is_usable(const LegFit& fit, std::uint32_t min_hits, const DetectorShape& shape);

formulas::Point point_of(const Clusters& clusters, ClusterId id, const RunSettings& run,
                         const Detector& detector);

/// Fits the clusters of the sector tracks `parts`. Where several have a cluster in one row, that of
/// the earliest part is taken. `segments` has the fits of step 1, and is empty in step 1.
Leg fit_leg(const Clusters& clusters, const SectorTracks& tracks,
            const std::vector<std::uint32_t>& parts, const std::vector<LegFit>& segments,
            int rounds, const Conditions& conditions);

/// Step 6, dE/dx, from the total or the peak charges.
ChargeMeans energy_loss(const Clusters& clusters, const Leg& leg, bool of_peaks,
                        const Conditions& conditions);

/// Step 7, loopers. `merged` has a track with its dE/dx for each leg.
void number_legs(const std::vector<Leg>& legs, const MergingModel& model, MergedTracks& merged);

}  // namespace driftlock::oracle
