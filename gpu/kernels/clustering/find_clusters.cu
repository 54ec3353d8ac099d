#include <driftlock/gpu/kernels/canonical_key.hpp>
#include <driftlock/gpu/kernels/clustering/cells.hpp>
#include <driftlock/gpu/primitives/primitives.hpp>

namespace driftlock::gpu {
namespace {

using formulas::kChargeUnits;

/// Judged by its bits, which a fast-math build cannot assume away.
__device__ bool is_valid_charge(float charge_adc) {
  const auto bits = std::bit_cast<std::uint32_t>(charge_adc);
  return bits < 0x7F800000 || bits == 0x80000000;
}

__global__ void quantise_digits(Geometry geometry, ConstSpan<std::uint32_t> row_start,
                                ConstSpan<Cell> cells, ConstSpan<float> charge_adc,
                                ConstSpan<std::uint16_t> gain_code, std::uint32_t time_limit,
                                Span<std::uint16_t> global_row, Span<std::uint16_t> charge,
                                Span<std::uint32_t> first_bad) {
  const std::size_t i = global_thread_index();
  if (i >= cells.size()) return;
  const std::uint32_t row = find_group(row_start, i);
  const RowGeometry& pads = geometry[row % kRows];
  const Cell cell = cells[i];
  if (pad_of(cell) >= pads.pads || time_bin_of(cell) >= time_limit ||
      !is_valid_charge(charge_adc[i]) || (i > row_start[row] && cells[i - 1] >= cell)) {
    atomicMin(&first_bad[0], static_cast<std::uint32_t>(i));
    return;
  }
  const float gain =
      gain_code.empty() ? 1 : gain_factor(gain_code[pad_index(row / kRows, pads, pad_of(cell))]);
  global_row[i] = row;
  charge[i] = static_cast<std::uint16_t>(formulas::scaled_charge(charge_adc[i], gain));
}

struct Sums {
  int charge, pad, pad2, time, time2;
  int split_pad, split_time;
  int share_left, share_right;  ///< Of the two cells beside the peak.
};

__device__ Sums sum_members(const SharedCells& shared, std::uint32_t slot, int bridge_threshold) {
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

__device__ formulas::Moments<float> moments(int charge, int first, int second, std::uint32_t peak) {
  return formulas::moments_of(static_cast<float>(charge), static_cast<float>(first),
                              static_cast<float>(second), static_cast<float>(peak));
}

__global__ void measure_clusters(Geometry geometry, SharedCells shared,
                                 ConstSpan<std::uint32_t> peak_slots, ClusterSettings settings,
                                 Span<Cluster> clusters, Span<std::uint8_t> passes_cuts) {
  const std::size_t k = global_thread_index();
  if (k >= peak_slots.size()) return;
  const std::uint32_t digit = peak_slots[k] / shared.layers.count;
  const std::uint32_t peak_pad = pad_of(shared.cells.cell[digit]);
  const int peak_charge = shared.cells.charge[digit];
  const Sums sums = sum_members(shared, peak_slots[k], settings.bridge_threshold);
  auto pad = moments(sums.charge, sums.pad, sums.pad2, peak_pad);
  const auto time =
      moments(sums.charge, sums.time, sums.time2, time_bin_of(shared.cells.cell[digit]));

  const int total = (sums.charge + kChargeUnits / 2) / kChargeUnits;
  const bool passes = total > settings.total_cut && time.centre >= settings.time_shift &&
                      (sums.time2 > 0 || peak_charge > settings.single_time_cut * kChargeUnits) &&
                      (sums.pad2 > 0 || peak_charge > settings.single_pad_cut * kChargeUnits);
  passes_cuts[k] = passes ? 1 : 0;
  if (!passes) return;

  const std::uint32_t last_pad = geometry[shared.cells.global_row[digit] % kRows].pads - 1;
  bool edge = peak_pad == 0 || peak_pad == last_pad;
  if (settings.wide_edge) {
    edge = edge || (peak_pad == 1 && sums.share_left >= kChargeUnits) ||
           (peak_pad == last_pad - 1 && sums.share_right >= kChargeUnits);
    const auto at_peak = static_cast<float>(peak_pad);
    if (edge && (peak_pad <= 1 ? pad.centre > at_peak : pad.centre < at_peak)) pad.centre = at_peak;
  }
  const std::uint32_t flags = (sums.split_pad >= settings.split_minimum ? kFlagSplitPad : 0) |
                              (sums.split_time >= settings.split_minimum ? kFlagSplitTime : 0) |
                              (edge ? kFlagEdge : 0) |
                              (sums.pad2 == 0 || sums.time2 == 0 ? kFlagSingle : 0);
  Cluster cluster{0,
                  static_cast<std::uint16_t>(formulas::pack_position(pad.centre)),
                  static_cast<std::uint8_t>(formulas::pack_width(time.sigma)),
                  static_cast<std::uint8_t>(formulas::pack_width(pad.sigma)),
                  static_cast<std::uint16_t>(peak_charge / kChargeUnits),
                  static_cast<std::uint16_t>(total)};
  cluster.set_time_and_flags(
      static_cast<std::uint32_t>(formulas::pack_position(time.centre - settings.time_shift)),
      flags);
  clusters[k] = cluster;
}

/// A centre lies within two bins of its peak, so only clusters whose peaks are at most four bins
/// apart can be out of order. Each cluster counts those that it must overtake or let pass, and goes
/// straight to its place. Identical records stay in the order of their peaks.
__global__ void place_canonically(CellsView cells, Layers layers,
                                  ConstSpan<std::uint32_t> peak_slots, ConstSpan<Cluster> measured,
                                  ConstSpan<std::uint32_t> kept, Span<Cluster> clusters,
                                  Span<std::uint32_t> cluster_slots,
                                  Span<std::uint32_t> peak_digits) {
  constexpr std::uint32_t kDisorderBins = 4;
  const std::size_t k = global_thread_index();
  if (k >= kept.size()) return;
  const auto digit_of = [&](std::size_t j) { return peak_slots[kept[j]] / layers.count; };
  const auto is_close = [&](std::size_t earlier, std::size_t later) {
    return cells.global_row[digit_of(earlier)] == cells.global_row[digit_of(later)] &&
           time_bin_of(cells.cell[digit_of(later)]) <=
               time_bin_of(cells.cell[digit_of(earlier)]) + kDisorderBins;
  };
  const auto key_of = [&](std::size_t j) { return CanonicalKey(measured[kept[j]], 0); };

  const CanonicalKey key = key_of(k);
  std::size_t place = k;
  for (std::size_t j = k; j > 0 && is_close(j - 1, k); --j) place -= key < key_of(j - 1) ? 1 : 0;
  for (std::size_t j = k + 1; j < kept.size() && is_close(k, j); ++j) {
    place += key_of(j) < key ? 1 : 0;
  }
  clusters[place] = measured[kept[k]];
  cluster_slots[place] = peak_slots[kept[k]];
  peak_digits[k] = digit_of(k);
}

}  // namespace

DeviceClusters find_clusters(Stream& stream, Geometry geometry, const DeviceDigits& digits,
                             const Conditions& conditions) {
  const ClusterSettings& settings = conditions.settings.cluster;
  const Fragments fragments(conditions.settings.run, settings);
  const DeviceArray<std::uint16_t> gain_code(stream, conditions.calibration.gain_code, "gain map");

  DeviceArray<std::uint16_t> global_row(stream, digits.cell.size(), "digit rows");
  DeviceArray<std::uint16_t> charge(stream, digits.cell.size(), "cell charges");
  auto first_bad = no_indices(stream, 1, "first bad digit");
  launch(quantise_digits, one_thread_per(charge.size()), stream, geometry, digits.row_start,
         digits.cell, digits.charge_adc, gain_code, fragments.time_limit(), global_row, charge,
         first_bad);
  if (const std::uint32_t bad = first_bad.read(0); bad != kNoIndex) {
    refuse_digit(download(digits), bad, fragments.time_limit());
  }
  const CellsView cells{digits.row_start, digits.cell, global_row, charge};

  const HostArray<std::uint32_t> row_start = digits.row_start.download();
  const auto noisy_since = find_noisy_pads(stream, geometry, cells, row_start, fragments, settings);
  const Layers layers{!noisy_since.empty() && fragments.examined() > 1 ? 3U : 1U};
  const Peaks peaks = find_peaks(stream, geometry, cells, layers, noisy_since, fragments, settings);

  const SharedCells shared{cells, layers, peaks.sharing};
  DeviceArray<Cluster> measured(stream, peaks.slots.size(), "measured clusters");
  DeviceArray<std::uint8_t> passes_cuts(stream, peaks.slots.size(), "passes cuts");
  launch(measure_clusters, one_thread_per(measured.size()), stream, geometry, shared, peaks.slots,
         settings, measured, passes_cuts);
  const auto kept = indices_of_set_flags(stream, passes_cuts);

  DeviceClusters clusters;
  clusters.records = {stream, kept.size(), "clusters"};
  DeviceArray<std::uint32_t> cluster_slots(stream, kept.size(), "cluster peak slots");
  DeviceArray<std::uint32_t> peak_digits(stream, kept.size(), "peak digits");
  launch(place_canonically, one_thread_per(kept.size()), stream, cells, layers, peaks.slots,
         measured, kept, clusters.records, cluster_slots, peak_digits);
  clusters.row_start = count_below(stream, peak_digits, digits.row_start);
  if (settings.labels) {
    clusters.labels = collect_labels(stream, shared, digits.labels.view(), cluster_slots, settings);
  }
  return clusters;
}

}  // namespace driftlock::gpu
