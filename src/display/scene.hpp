#pragma once

// The part of a frame that an event display shows.

#include <driftlock/core/frame.hpp>
#include <driftlock/core/workflow.hpp>
#include "src/display/spot.hpp"

#include <bitset>

namespace driftlock::display {

/// An object is selected if any of its spots is, and is then shown whole.
struct Selection {
  std::bitset<kSectors> sectors = std::bitset<kSectors>().set();
  std::uint32_t first_time_bin = 0, last_time_bin = kMaxTimeBin;
  /// A layer with more spots ends at an earlier time bin.
  std::size_t max_spots = 1000000;

  [[nodiscard]] bool holds(const Spot& spot) const;
  [[nodiscard]] bool holds_everything() const {
    return sectors.all() && first_time_bin == 0 && last_time_bin == kMaxTimeBin;
  }
};

/// With the sectors beside those of the selection and facing them, and a full drift before and
/// after its time: what tracking needs to find the tracks that pass through it.
Selection surroundings_of(const Selection& selection, const Conditions& conditions);

/// Without their labels.
Clusters selected_clusters(const Clusters& clusters, const Selection& selection);

struct LayerData {
  /// Objects: all that have a place in the detector, and those of them that are selected.
  std::size_t total = 0, selected = 0;
  /// If the limit applied: objects that begin in this time bin or later are left out.
  std::optional<std::uint32_t> cut_time_bin;
  /// For each object that is shown its index in the product, its first spot, and its q/pT or 0.
  std::vector<std::uint32_t> id, start;
  std::vector<float> q_over_pt;
  std::vector<Spot> spots;
};

/// Tracks run through their clusters, and particles through their crossings. A tracklet keeps no
/// clusters, so it is its fitted helix over as many rows as it has hits. Nothing if the frame lacks
/// what the layer needs. `run.lastTimeBin` is resolved.
std::optional<LayerData> make_layer(reco::Layer kind, const Frame& frame,
                                    const Selection& selection);

}  // namespace driftlock::display
