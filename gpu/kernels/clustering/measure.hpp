#pragma once

// Steps 7 and 8 of docs/clustering.md: from a peak's surroundings to a cluster record. The neural
// finder uses them too.

#include "gpu/kernels/clustering/cells.hpp"

namespace driftlock::gpu {

/// The sums over a cluster's members.
struct Sums {
  int charge, pad, pad2, time, time2;  ///< Z, A1, A2, B1 and B2 of step 7.
  int split_pad, split_time;           ///< The split counts.
  int share_left, share_right;  ///< The shares of the cells one pad below and above the peak.
};

/// Step 7, moments: the integer sums.
__device__ inline Sums sum_members(const SharedCells& shared, std::uint32_t slot,
                                   int bridge_threshold) {
  Sums sums{};
  shared.for_each_reached(slot, bridge_threshold, [&](std::uint32_t i, Offset at, Sharing sharing) {
    if (!at.is_inner() && sharing.near()) return;
    const int share = sharing.share_of(shared.cells.charge[i]);
    sums.charge += share;
    sums.pad += share * at.pad;
    sums.pad2 += share * at.pad * at.pad;
    sums.time += share * at.time;
    sums.time2 += share * at.time * at.time;
    if (sharing.peaks() > 1 && at.pad != 0) ++sums.split_pad;
    if (sharing.peaks() > 1 && at.time != 0) ++sums.split_time;
    if (at.time == 0 && at.pad == -1) sums.share_left = share;
    if (at.time == 0 && at.pad == 1) sums.share_right = share;
  });
  return sums;
}

/// What the cuts, the edge rule and the flags need to know of a cluster's cells.
struct Outline {
  std::uint8_t split_pad, split_time;  ///< The split counts.
  bool one_pad, one_bin;               ///< Whether the cluster has no width in pad, and in time.
  /// Whether the cells one pad below and above the peak have at least one ADC count.
  bool left_has_count, right_has_count;
};

struct Measurement {
  formulas::Moments<float> pad, time;
  int total;  ///< In ADC counts.
  Outline outline;
};

/// Step 8, record, for the cluster whose peak is `digit`. It returns whether the cluster passes the
/// cuts, and writes `out` only if it does.
__device__ inline bool pack_cluster(Measurement m, const Geometry& geometry, const CellsView& cells,
                                    std::uint32_t digit, const ClusterSettings& settings,
                                    Cluster& out) {
  using formulas::kChargeUnits;
  const Outline& outline = m.outline;
  const int peak_charge = cells.charge[digit];
  const bool passes = m.total > settings.total_cut && m.time.centre >= settings.time_shift &&
                      (!outline.one_bin || peak_charge > settings.single_time_cut * kChargeUnits) &&
                      (!outline.one_pad || peak_charge > settings.single_pad_cut * kChargeUnits);
  if (!passes) return false;

  const std::uint32_t peak_pad = pad_of(cells.cell[digit]);
  const std::uint32_t last_pad = geometry[cells.global_row[digit] % kRows].pads - 1;
  bool edge = peak_pad == 0 || peak_pad == last_pad;
  if (settings.wide_edge) {
    edge = edge || (peak_pad == 1 && outline.left_has_count) ||
           (peak_pad == last_pad - 1 && outline.right_has_count);
    const auto at_peak = static_cast<float>(peak_pad);
    if (edge && (peak_pad <= 1 ? m.pad.centre > at_peak : m.pad.centre < at_peak))
      m.pad.centre = at_peak;
  }
  const std::uint32_t flags = (outline.split_pad >= settings.split_minimum ? kFlagSplitPad : 0) |
                              (outline.split_time >= settings.split_minimum ? kFlagSplitTime : 0) |
                              (edge ? kFlagEdge : 0) |
                              (outline.one_pad || outline.one_bin ? kFlagSingle : 0);
  Cluster cluster{0,
                  static_cast<std::uint16_t>(formulas::pack_position(m.pad.centre)),
                  static_cast<std::uint8_t>(formulas::pack_width(m.time.sigma)),
                  static_cast<std::uint8_t>(formulas::pack_width(m.pad.sigma)),
                  static_cast<std::uint16_t>(peak_charge / kChargeUnits),
                  static_cast<std::uint16_t>(m.total)};
  cluster.set_time_and_flags(
      static_cast<std::uint32_t>(formulas::pack_position(m.time.centre - settings.time_shift)),
      flags);
  out = cluster;
  return true;
}

}  // namespace driftlock::gpu
