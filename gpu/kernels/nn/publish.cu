// Steps 3, 5 and 6 of docs/neural.md: from the networks' outputs to labels and cluster records.

#include "gpu/kernels/nn/steps.hpp"
#include "src/core/nn/activation.hpp"
#include "src/core/nn/time_range.hpp"

namespace driftlock::gpu {
namespace {

using formulas::kChargeUnits;

__device__ nn::Peak labelled(const PeakSites& sites, std::size_t peak, std::uint32_t label) {
  const std::uint32_t digit = sites.digit(peak);
  return {sites.shared.cells.cell[digit],
          sites.shared.cells.charge[digit],
          static_cast<std::uint8_t>(label),
          0,
          {}};
}

/// Step 3, label, for a classifier with one output, or for no classifier.
__global__ void label_by_threshold(PeakSites sites, ConstSpan<float> scores, float threshold,
                                   Span<nn::Peak> peaks) {
  const std::size_t i = global_thread_index();
  if (i >= peaks.size()) return;
  const bool accepted = scores.empty() || scores[i] > threshold;
  peaks[i] = labelled(sites, i, accepted ? nn::kOneCluster : nn::kRejected);
}

/// Step 3, label, for a classifier with several outputs.
__global__ void label_by_highest(PeakSites sites, ConstSpan<float> scores, std::uint32_t width,
                                 Span<nn::Peak> peaks) {
  const std::size_t i = global_thread_index();
  if (i >= peaks.size()) return;
  const float* const line = &scores[i * width];
  std::uint32_t best = 0;
  bool any_nan = false;
  for (std::uint32_t k = 0; k < width; ++k) {
    if (line[k] > line[best]) best = k;
    any_nan |= formulas::is_nan(line[k]);
  }
  if (best > nn::kTwoClusters) best = nn::kTwoClusters;
  if (any_nan) best = nn::kRejected;
  peaks[i] = labelled(sites, i, best);
}

/// Step 5, outline.
__global__ void count_splits(PeakSites sites, NnSettings settings, int bridge_threshold,
                             Span<Outline> outlines) {
  const std::size_t i = global_thread_index();
  if (i >= outlines.size()) return;
  const SharedCells& shared = sites.shared;
  Outline outline{0, 0, true, true, false, false};
  if (settings.split_flags) {
    const Sums sums = sum_members(shared, sites.slots[i], bridge_threshold);
    outline.split_pad = sums.split_pad;
    outline.split_time = sums.split_time;
  }
  const std::uint32_t layer = sites.slots[i] % shared.layers.count;
  for_each_near(shared.cells, sites.digit(i), {1, 1}, [&](std::uint32_t digit, Offset at) {
    const int value = Sharing(shared.sharing, shared.layers.slot(digit, layer))
                          .value_of(shared.cells.charge[digit], settings.share_first);
    if (value > 0 && at.pad != 0) outline.one_pad = false;
    if (value > 0 && at.time != 0) outline.one_bin = false;
    if (at.time == 0 && at.pad == -1) outline.left_has_count = value >= kChargeUnits;
    if (at.time == 0 && at.pad == 1) outline.right_has_count = value >= kChargeUnits;
  });
  outlines[i] = outline;
}

/// One regressor's outputs, `width` for each chosen peak, and the range of times that a cluster may
/// be moved to.
struct Regression {
  ConstSpan<std::uint32_t> chosen;
  ConstSpan<float> outputs;
  std::uint32_t width;
  float earliest_bin, latest_bin;
};

__device__ bool is_finite(float x) {
  constexpr float kLargestFloat = 0x1.fffffep127F;
  return formulas::absolute(x) <= kLargestFloat;
}

/// The peak's position plus the offset, clamped to the range. The range is first widened to include
/// the peak.
__device__ float moved(std::uint32_t peak, float offset, float lowest, float highest) {
  const auto from = static_cast<float>(peak);
  return formulas::clamped(from + offset, from < lowest ? from : lowest,
                           from > highest ? from : highest);
}

/// Step 6, publishing. `line` has the estimate's five values, `stride` apart.
__device__ void publish_estimate(const PeakSites& sites, const Regression& regression,
                                 std::size_t peak, unsigned which, const float* line,
                                 std::size_t stride, Outline outline,
                                 const ClusterSettings& settings, const Publication& to) {
  const nn::Estimate e{line[0], line[stride], line[2 * stride], line[3 * stride], line[4 * stride]};
  to.peaks[peak].estimates[which] = e;
  to.peaks[peak].estimated = which + 1;
  if (!(is_finite(e.pad_offset) && is_finite(e.time_offset) && is_finite(e.sigma_pad) &&
        is_finite(e.sigma_time) && is_finite(e.charge_ratio))) {
    return;
  }
  if (to.peaks[peak].label == nn::kTwoClusters) outline.split_pad = outline.split_time = 1;
  outline.one_pad |= !(e.sigma_pad > 0);
  outline.one_bin |= !(e.sigma_time > 0);

  const CellsView& cells = sites.shared.cells;
  const std::uint32_t digit = sites.digit(peak);
  const float charge_adc = static_cast<float>(cells.charge[digit]) / kChargeUnits;
  const Measurement measurement{
      {moved(pad_of(cells.cell[digit]), e.pad_offset, 0,
             static_cast<float>(sites.geometry[cells.global_row[digit] % kRows].pads - 1)),
       outline.one_pad ? 0 : e.sigma_pad},
      {moved(time_bin_of(cells.cell[digit]), e.time_offset, regression.earliest_bin,
             regression.latest_bin),
       outline.one_bin ? 0 : e.sigma_time},
      static_cast<int>(
          formulas::clamped(charge_adc * e.charge_ratio + 0.5F, 0.0F, nn::kLargestTotalAdc)),
      outline};
  const std::size_t place = 2 * peak + which;
  if (pack_cluster(measurement, sites.geometry, cells, digit, settings, to.clusters[place]))
    to.passes_cuts[place] = 1;
}

__global__ void publish_one_cluster(PeakSites sites, Regression regression,
                                    ClusterSettings settings, Publication to) {
  const std::size_t i = global_thread_index();
  if (i >= regression.chosen.size()) return;
  const std::uint32_t peak = regression.chosen[i];
  publish_estimate(sites, regression, peak, 0, &regression.outputs[i * regression.width], 1,
                   to.outlines[peak], settings, to);
}

__global__ void publish_two_clusters(PeakSites sites, Regression regression,
                                     ClusterSettings settings, Publication to) {
  const std::size_t i = global_thread_index();
  if (i >= regression.chosen.size()) return;
  const std::uint32_t peak = regression.chosen[i];
  Outline outline = to.outlines[peak];
  outline.one_pad = outline.one_bin = false;
  for (unsigned which = 0; which < 2; ++which) {
    publish_estimate(sites, regression, peak, which,
                     &regression.outputs[i * regression.width + which], 2, outline, settings, to);
  }
}

}  // namespace

void label_peaks(Stream& stream, const PeakSites& sites, ConstSpan<float> scores, float threshold,
                 Span<nn::Peak> peaks) {
  const Grid grid = one_thread_per(peaks.size());
  const auto width = static_cast<std::uint32_t>(scores.size() / peaks.size());
  if (width > 1) {
    launch(label_by_highest, grid, stream, sites, scores, width, peaks);
  } else {
    launch(label_by_threshold, grid, stream, sites, scores, threshold, peaks);
  }
}

DeviceArray<Outline> outline_peaks(Stream& stream, const PeakSites& sites,
                                   const Settings& settings) {
  DeviceArray<Outline> outlines(stream, sites.slots.size(), "peak outlines");
  launch(count_splits, one_thread_per(outlines.size()), stream, sites, settings.nn,
         settings.cluster.bridge_threshold, outlines);
  return outlines;
}

void publish(Stream& stream, nn::Role role, const PeakSites& sites, ConstSpan<std::uint32_t> chosen,
             ConstSpan<float> outputs, const Settings& settings, const Publication& to) {
  const auto [earliest, latest] = nn::time_range(settings);
  const Regression regression{chosen, outputs,
                              static_cast<std::uint32_t>(outputs.size() / chosen.size()), earliest,
                              latest};
  launch(role == nn::kPairRegressor ? publish_two_clusters : publish_one_cluster,
         one_thread_per(chosen.size()), stream, sites, regression, settings.cluster, to);
}

}  // namespace driftlock::gpu
