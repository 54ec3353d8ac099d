#include <driftlock/properties/draw.hpp>
#include "property-tests/properties/backend_test.hpp"

#include <algorithm>
#include <cmath>

namespace driftlock::test {
namespace {

template <class Predicate>
bool any_peak(const Clusters& clusters, Predicate predicate) {
  return std::ranges::any_of(clusters.peaks->records, predicate);
}

bool has_tie(const nn::Peaks& peaks) {
  const std::size_t width = peaks.width_of(peaks.scores);
  for (std::size_t i = 0; width > 0 && i < peaks.size(); ++i) {
    const ConstSpan<float> line(&peaks.scores[i * width], width);
    if (width > 1 ? std::ranges::count(line, std::ranges::max(line)) > 1 : line[0] == 0)
      return true;
  }
  return false;
}

TEST_P(Neural, NeuralWindowsScoresAndClustersEqualTheOracles) {
  for_all([this] {
    const Frame input = *gen::neural_frame();
    const Clusters expected = oracle::cluster_neurally(input.digits->host(), input.conditions);
    const Frame found = run_anyhow({Stage::kClustering}, input);
    RC_ASSERT(found.clusters->host().peaks.has_value());
    RC_ASSERT(first_difference(Stage::kClustering, {.clusters = expected}, found) == "");

    cover("clusters", 40, expected.size() > 0);
    cover("rejected peaks", 20, any_peak(expected, [](const nn::Peak& p) { return p.label == 0; }));
    cover("pairs", 5, any_peak(expected, [](const nn::Peak& p) { return p.estimated == 2; }));
    cover("tied scores", 3, has_tie(*expected.peaks));
    cover("estimates out of range", 3, any_peak(expected, [](const nn::Peak& p) {
            return !(std::fabs(p.estimates[0].pad_offset) < kMaxPadsPerRow);
          }));
    cover("labels", 15, !expected.labels.value.empty());
  });
}

TEST_P(Neural, OnAnyDetectorNeuralWindowsAndClustersEqualTheOracles) {
  for_all([this] {
    const Frame input = *gen::neural_frame(draw_detector(*this));
    const Frame found = run_anyhow({Stage::kClustering}, input);
    const Clusters expected = oracle::cluster_neurally(input.digits->host(), input.conditions);
    RC_ASSERT(found.clusters->host().peaks.has_value());
    RC_ASSERT(first_difference(Stage::kClustering, {.clusters = expected}, found) == "");
    cover("clusters", 40, expected.size() > 0);
  });
}

TEST_P(Neural, BatchSizeAndFillKernelChangeNoNeuralResult) {
  for_all([this] {
    const Frame input = *gen::neural_frame();
    const Frame whole = run({Stage::kClustering}, input, {.trace = true});
    const ProcessingSettings other{
        .trace = true, .nn_batch_size = *rc::gen::inRange(1, 40), .nn_fill = NnFill::kPerElement};
    RC_ASSERT(
        first_difference(Stage::kClustering, whole, run({Stage::kClustering}, input, other)) == "");
    cover("several batches", 40,
          std::ssize(whole.clusters->host().peaks->records) > other.nn_batch_size);
  });
}

TEST_P(Neural, TheFallbackGivesTheClassicalClustersOfTheAcceptedPeaks) {
  for_all([this] {
    Frame input = *gen::neural_frame();
    NnSettings& settings = input.conditions.settings.nn;
    settings.classical_estimate = settings.classify = true;
    const Clusters some = run_anyhow({Stage::kClustering}, input).clusters->host();
    settings.classify = false;
    const Frame all = run_anyhow({Stage::kClustering}, input);
    settings.enabled = false;
    const Frame classical = run_anyhow({Stage::kClustering}, input);

    RC_ASSERT(first_difference(Stage::kClustering, classical, all) == "");
    const Clusters& whole = classical.clusters->host();
    for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
      RC_ASSERT(std::ranges::includes(whole.row(row), some.row(row), {}, oracle::canonical_key,
                                      oracle::canonical_key));
    }
    cover("a proper subset", 10, some.size() > 0 && some.size() < whole.size());
  });
}

TEST_P(Neural, AnotherEnginesOutputsGiveTheReferencesClusters) {
  for_all([this] {
    const Frame input = *gen::engine_frame();
    const Frame expected = run_reference({Stage::kClustering}, input);
    const Frame actual = run({Stage::kClustering}, input,
                             {.trace = true, .nn_batch_size = gen::one_of({262144, 50})});
    RC_ASSERT(first_difference(Stage::kClustering, expected, actual) == "");
    cover("pairs", 10,
          any_peak(expected.clusters->host(), [](const nn::Peak& p) { return p.estimated == 2; }));
  });
}

}  // namespace
}  // namespace driftlock::test
