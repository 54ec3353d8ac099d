// Runs steps 1 to 6 of docs/neural.md on batches of peaks, and then step 7 on the whole frame.

#include <driftlock/gpu/primitives/primitives.hpp>
#include "gpu/kernels/canonical_key.hpp"
#include "gpu/kernels/nn/steps.hpp"

#include <algorithm>

namespace driftlock::gpu {
namespace {

/// The most values in the windows of one batch, which take 512 MiB. We chose it to limit the batch
/// where the windows are large.
constexpr std::size_t kMaxWindowValues = std::size_t{1} << 27;

/// Sets bit `role` for the regressor that each peak needs.
__global__ void choose_regressors(ConstSpan<nn::Peak> peaks, bool has_pair_regressor,
                                  Span<std::uint8_t> needs) {
  const std::size_t i = global_thread_index();
  if (i >= peaks.size()) return;
  const bool is_pair = peaks[i].label == nn::kTwoClusters && has_pair_regressor;
  needs[i] = peaks[i].label == nn::kRejected
                 ? 0
                 : 1 << (is_pair ? nn::kPairRegressor : nn::kSingleRegressor);
}

__global__ void list_peak_digits(PeakSites sites, Span<std::uint32_t> digits) {
  const std::size_t i = global_thread_index();
  if (i < digits.size()) digits[i] = sites.digit(i);
}

/// The keys for one of the two stable sorts: first by widths, charges and flags, and then
/// `by_place`. A peak has two places in `published`, so half an index there is the peak's.
__global__ void key_published(PeakSites sites, ConstSpan<Cluster> published,
                              ConstSpan<std::uint32_t> order, bool by_place,
                              Span<std::uint64_t> keys) {
  const std::size_t i = global_thread_index();
  if (i >= keys.size()) return;
  const CanonicalKey key(published[order[i]],
                         sites.shared.cells.global_row[sites.digit(order[i] / 2)]);
  keys[i] = by_place ? key.place : key.shape;
}

__global__ void gather_published(ConstSpan<std::uint32_t> peak_slots, ConstSpan<Cluster> published,
                                 ConstSpan<std::uint32_t> order, Span<Cluster> clusters,
                                 Span<std::uint32_t> cluster_slots) {
  const std::size_t i = global_thread_index();
  if (i >= clusters.size()) return;
  clusters[i] = published[order[i]];
  cluster_slots[i] = peak_slots[order[i] / 2];
}

using DeviceModels = std::array<std::optional<DeviceModel>, nn::kRoleNames.size()>;

/// Step 4, estimates, for one batch, together with steps 5 and 6.
void regress(Stream& stream, const DeviceModels& models, const PeakSites& sites,
             ConstSpan<float> windows, const Settings& settings, Publication to) {
  const DeviceArray<Outline> outlines = outline_peaks(stream, sites, settings);
  to.outlines = outlines;
  DeviceArray<std::uint8_t> needs(stream, to.peaks.size(), "regressors needed");
  launch(choose_regressors, one_thread_per(needs.size()), stream, to.peaks,
         models[nn::kPairRegressor].has_value(), needs);
  for (const nn::Role role : {nn::kSingleRegressor, nn::kPairRegressor}) {
    if (!models[role]) continue;
    const auto chosen = indices_of_set_flags(stream, needs, 1 << role);
    if (chosen.empty()) continue;
    DeviceArray<float> outputs(stream, chosen.size() * models[role]->outputs(), "estimates");
    models[role]->run(stream, windows, chosen, outputs);
    publish(stream, role, sites, chosen, outputs, settings, to);
  }
}

/// The part of a column that belongs to the peaks from `first` to `end`.
template <class T>
Span<T> lines_of(DeviceArray<T>& column, std::size_t width, std::size_t first, std::size_t end) {
  return Span<T>(column).slice(first * width, end * width);
}

}  // namespace

NeuralVerdicts judge_peaks(Stream& stream, const PeakSites& sites, const Conditions& conditions) {
  const Settings& settings = conditions.settings;
  const float threshold = nn::score_threshold(settings.nn);
  const nn::Models used = nn::models_in_use(conditions.models, settings.nn);
  DeviceModels models;
  for (std::size_t role = 0; role < used.size(); ++role) {
    if (used[role]) models[role].emplace(stream, *used[role]);
  }
  const auto shares =
      settings.nn.share_first
          ? share_charges(stream, sites.shared, Fragments(settings.run, settings.cluster))
          : DeviceArray<std::uint16_t>();

  const std::size_t count = sites.slots.size();
  const std::size_t inputs = nn::Window(settings.nn).size();
  const std::size_t scores = used[nn::kClassifier] ? used[nn::kClassifier]->outputs : 0;
  const std::size_t places = settings.nn.classical_estimate ? 0 : 2;
  const std::size_t batch =
      std::min<std::size_t>({count, kMaxWindowValues / inputs,
                             static_cast<std::size_t>(settings.processing.nn_batch_size)});
  const bool keeps_windows = settings.processing.trace_windows;
  NeuralVerdicts verdicts{{{},
                           {stream, count, "peaks"},
                           {stream, count * scores, "scores"},
                           {stream, (keeps_windows ? count : batch) * inputs, "windows"}},
                          {stream, count * places, "published clusters"},
                          zeroed<std::uint8_t>(stream, count * places, "passes cuts")};
  DevicePeaks& peaks = verdicts.peaks;

  for (std::size_t first = 0; first < count; first += batch) {
    const std::size_t end = std::min(first + batch, count);
    const PeakSites some = sites.slice(first, end);
    const Span<float> windows = keeps_windows ? lines_of(peaks.windows, inputs, first, end)
                                              : lines_of(peaks.windows, inputs, 0, end - first);
    const Span<float> own_scores = lines_of(peaks.scores, scores, first, end);
    const Span<nn::Peak> records = lines_of(peaks.records, 1, first, end);
    fill_windows(stream, some, shares.empty() ? sites.shared.cells.charge : shares, settings,
                 windows);
    if (scores > 0) models[nn::kClassifier]->run(stream, windows, {}, own_scores);
    label_peaks(stream, some, own_scores, threshold, records);
    if (places == 0) continue;
    regress(stream, models, some, windows, settings,
            {records,
             {},
             lines_of(verdicts.clusters, places, first, end),
             lines_of(verdicts.passes_cuts, places, first, end)});
  }

  if (!keeps_windows) peaks.windows = {};
  DeviceArray<std::uint32_t> digits(stream, count, "peak digits");
  launch(list_peak_digits, one_thread_per(count), stream, sites, digits);
  peaks.row_start = count_below(stream, digits, sites.shared.cells.row_start);
  return verdicts;
}

PlacedClusters sort_published(Stream& stream, const PeakSites& sites,
                              const NeuralVerdicts& verdicts) {
  // A network may put a cluster anywhere in its row, so this takes a real sort.
  auto order = indices_of_set_flags(stream, verdicts.passes_cuts);
  const Grid grid = one_thread_per(order.size());
  DeviceArray<std::uint64_t> keys(stream, order.size(), "cluster keys");
  for (const bool by_place : {false, true}) {
    launch(key_published, grid, stream, sites, verdicts.clusters, order, by_place, keys);
    sort_pairs(stream, keys, order, by_place ? CanonicalKey::kPlaceBits : CanonicalKey::kShapeBits);
  }
  PlacedClusters placed{group_starts(stream, keys, kGlobalRows, CanonicalKey::kRowShift),
                        {stream, order.size(), "clusters"},
                        {stream, order.size(), "cluster peak slots"}};
  launch(gather_published, grid, stream, sites.slots, verdicts.clusters, order, placed.records,
         placed.peak_slots);
  return placed;
}

}  // namespace driftlock::gpu
