// Runs steps 1 to 7 of docs/neural.md on one row, a batch of peaks at a time.

#include "reference/nn/neural_finder.hpp"

#include "reference/canonical_order.hpp"
#include "reference/nn/publish.hpp"
#include "reference/nn/windows.hpp"

#include <algorithm>
#include <cstring>

namespace driftlock::reference {
namespace {

/// We chose this many peaks for a batch, since more windows would not fit the second-level cache.
constexpr std::size_t kMaxBatch = 192;

struct PublishedCluster {
  Cluster record;
  std::uint32_t peak;  ///< Its index among the peaks of the row.
};

/// Step 6, publishing, for all peaks of the row, and then step 7, order.
void publish_row(const RowTask& task, const RowSurvey& survey, RowResult& result) {
  const Settings& settings = task.conditions.settings;
  std::vector<PublishedCluster> found;
  for (std::size_t i = 0; i < survey.peaks.size(); ++i) {
    const auto add = [&](const std::optional<Cluster>& cluster) {
      if (cluster) found.push_back({*cluster, static_cast<std::uint32_t>(i)});
    };
    const nn::Peak& peak = result.peaks[i];
    if (settings.nn.classical_estimate && peak.label != nn::kRejected)
      add(survey.peaks[i].classical);
    for (std::size_t which = 0; which < peak.estimated; ++which)
      add(publish(task, survey.peaks[i], peak, which));
  }
  std::ranges::stable_sort(found, canonically_before, &PublishedCluster::record);
  result.records.reserve(found.size());
  for (const PublishedCluster& cluster : found) {
    result.records.push_back(cluster.record);
    if (settings.cluster.labels) result.labels.push_back(survey.labels[cluster.peak]);
  }
}

}  // namespace

NeuralFinder::NeuralFinder(const Conditions& conditions, SimdTarget simd)
    : window_(conditions.settings.nn), threshold_(nn::score_threshold(conditions.settings.nn)) {
  const nn::Models used = nn::models_in_use(conditions.models, conditions.settings.nn);
  for (std::size_t role = 0; role < used.size(); ++role) {
    if (used[role]) models_[role].emplace(*used[role], simd);
  }
}

void NeuralFinder::find(const RowTask& task, ConstSpan<RowSurvey> surveys, NeuralScratch& scratch,
                        RowResult& result) const {
  const Settings& settings = task.conditions.settings;
  const RowSurvey& survey = surveys[task.global_row];
  result.peaks.reserve(survey.peaks.size());
  for (const SurveyedPeak& peak : survey.peaks)
    result.peaks.push_back({peak.cell, peak.charge, nn::kOneCluster});

  WindowFiller filler(task, surveys, scratch.image);
  const std::size_t most = std::min<std::size_t>(settings.processing.nn_batch_size, kMaxBatch);
  scratch.windows.resize(most * window_.size() + WindowFiller::kOverrun);
  for (std::size_t first = 0; first < survey.peaks.size(); first += most) {
    const Span<nn::Peak> batch(&result.peaks[first], std::min(most, survey.peaks.size() - first));
    for (std::size_t i = 0; i < batch.size(); ++i)
      filler.fill(survey.peaks[first + i], &scratch.windows[i * window_.size()]);
    const ConstSpan<float> windows(scratch.windows.data(), batch.size() * window_.size());
    if (settings.processing.trace_windows)
      result.windows.insert(result.windows.end(), windows.begin(), windows.end());
    if (models_[nn::kClassifier]) classify(windows, batch, scratch, result.scores);
    for (const nn::Role role : {nn::kSingleRegressor, nn::kPairRegressor}) {
      if (models_[role]) estimate(role, batch, scratch);
    }
  }

  publish_row(task, survey, result);
  if (!nn::keeps_peaks(settings)) result = {std::move(result.records), std::move(result.labels)};
}

void NeuralFinder::classify(ConstSpan<float> windows, Span<nn::Peak> batch, NeuralScratch& scratch,
                            HostArray<float>& scores) const {
  const std::size_t width = models_[nn::kClassifier]->outputs();
  const std::size_t before = scores.size();
  scores.resize(before + batch.size() * width);
  float* line = &scores[before];
  models_[nn::kClassifier]->run(windows, {line, batch.size() * width}, scratch.inference);
  for (nn::Peak& peak : batch) {
    peak.label =
        width == 1 ? label_from_score(*line, threshold_) : label_from_scores({line, width});
    line += width;
  }
}

void NeuralFinder::estimate(nn::Role role, Span<nn::Peak> batch, NeuralScratch& scratch) const {
  const std::uint8_t clusters = role == nn::kPairRegressor ? 2 : 1;
  const std::uint8_t most_clusters = models_[nn::kPairRegressor] ? 2 : 1;
  scratch.chosen.clear();
  for (std::uint32_t i = 0; i < batch.size(); ++i) {
    if (std::min(batch[i].label, most_clusters) == clusters) scratch.chosen.push_back(i);
  }
  const std::size_t inputs = window_.size();
  const std::size_t outputs = models_[role]->outputs();
  scratch.chosen_windows.resize(scratch.chosen.size() * inputs);
  scratch.outputs.resize(scratch.chosen.size() * outputs);
  for (std::size_t k = 0; k < scratch.chosen.size(); ++k)
    std::copy_n(&scratch.windows[scratch.chosen[k] * inputs], inputs,
                &scratch.chosen_windows[k * inputs]);
  models_[role]->run(scratch.chosen_windows, scratch.outputs, scratch.inference);

  for (std::size_t k = 0; k < scratch.chosen.size(); ++k) {
    nn::Peak& peak = batch[scratch.chosen[k]];
    peak.estimated = clusters;
    // A pair's outputs alternate between its clusters.
    for (std::size_t i = 0; i < std::size_t{clusters} * nn::kEstimateFields; ++i)
      peak.estimates[i % clusters].*nn::kEstimateMembers[i / clusters] =
          scratch.outputs[k * outputs + i];
  }
}

}  // namespace driftlock::reference
