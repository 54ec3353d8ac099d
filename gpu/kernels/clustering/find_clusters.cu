#include <driftlock/gpu/kernels/canonical_key.hpp>
#include <driftlock/gpu/kernels/nn/steps.hpp>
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

__device__ formulas::Moments<float> moments(int charge, int first, int second, std::uint32_t peak) {
  return formulas::moments_of(static_cast<float>(charge), static_cast<float>(first),
                              static_cast<float>(second), static_cast<float>(peak));
}

/// With the neural finder's `verdicts`, this is its classical fallback.
__global__ void measure_clusters(PeakSites sites, ConstSpan<nn::Peak> verdicts,
                                 ClusterSettings settings, Span<Cluster> clusters,
                                 Span<std::uint8_t> passes_cuts) {
  const std::size_t k = global_thread_index();
  if (k >= clusters.size()) return;
  const CellsView& cells = sites.shared.cells;
  const std::uint32_t digit = sites.digit(k);
  const Sums sums = sum_members(sites.shared, sites.slots[k], settings.bridge_threshold);
  const Measurement measurement{
      moments(sums.charge, sums.pad, sums.pad2, pad_of(cells.cell[digit])),
      moments(sums.charge, sums.time, sums.time2, time_bin_of(cells.cell[digit])),
      (sums.charge + kChargeUnits / 2) / kChargeUnits,
      {static_cast<std::uint8_t>(sums.split_pad), static_cast<std::uint8_t>(sums.split_time),
       sums.pad2 == 0, sums.time2 == 0, sums.share_left >= kChargeUnits,
       sums.share_right >= kChargeUnits}};
  const bool passes =
      (verdicts.empty() || verdicts[k].label != nn::kRejected) &&
      pack_cluster(measurement, sites.geometry, cells, digit, settings, clusters[k]);
  passes_cuts[k] = passes ? 1 : 0;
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

PlacedClusters measure_classically(Stream& stream, const PeakSites& sites,
                                   ConstSpan<nn::Peak> verdicts, const ClusterSettings& settings) {
  DeviceArray<Cluster> measured(stream, sites.slots.size(), "measured clusters");
  DeviceArray<std::uint8_t> passes_cuts(stream, sites.slots.size(), "passes cuts");
  launch(measure_clusters, one_thread_per(measured.size()), stream, sites, verdicts, settings,
         measured, passes_cuts);
  const auto kept = indices_of_set_flags(stream, passes_cuts);

  PlacedClusters placed{
      {}, {stream, kept.size(), "clusters"}, {stream, kept.size(), "cluster peak slots"}};
  DeviceArray<std::uint32_t> peak_digits(stream, kept.size(), "peak digits");
  launch(place_canonically, one_thread_per(kept.size()), stream, sites.shared.cells,
         sites.shared.layers, sites.slots, measured, kept, placed.records, placed.peak_slots,
         peak_digits);
  placed.row_start = count_below(stream, peak_digits, sites.shared.cells.row_start);
  return placed;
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

  const PeakSites sites{
      geometry, {cells, layers, peaks.sharing}, peaks.slots, fragments.time_limit()};
  const NnSettings& neural = conditions.settings.nn;
  NeuralVerdicts verdicts =
      neural.enabled ? judge_peaks(stream, sites, conditions) : NeuralVerdicts{};
  PlacedClusters placed =
      neural.enabled && !neural.classical_estimate
          ? sort_published(stream, sites, verdicts)
          : measure_classically(stream, sites, verdicts.peaks.records, settings);

  DeviceClusters clusters{std::move(placed.row_start), std::move(placed.records)};
  if (settings.labels) {
    const SharedCells seen{cells, layers, peaks.sharing,
                           nn::labels_follow_shares(conditions.settings)};
    clusters.labels =
        collect_labels(stream, seen, digits.labels.view(), placed.peak_slots, settings);
  }
  if (neural.enabled && nn::keeps_peaks(conditions.settings))
    clusters.peaks = std::move(verdicts.peaks);
  return clusters;
}

}  // namespace driftlock::gpu
