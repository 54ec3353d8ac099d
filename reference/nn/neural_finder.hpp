#pragma once

// The reference of docs/neural.md, steps 1 to 7.

#include "reference/clustering/survey.hpp"
#include "reference/nn/inference.hpp"

namespace driftlock::reference {

/// One thread's working memory.
struct NeuralScratch {
  HostArray<float> image, windows, chosen_windows, outputs;
  std::vector<std::uint32_t> chosen;
  InferenceScratch inference;
};

/// Makes a row's clusters from its peaks, once the rows around it have been surveyed too. Threads
/// may share it.
class NeuralFinder {
 public:
  /// Throws InputError if the models do not fit the settings.
  NeuralFinder(const Conditions& conditions, SimdTarget simd);

  /// `surveys` has an element for each global row.
  void find(const RowTask& task, ConstSpan<RowSurvey> surveys, NeuralScratch& scratch,
            RowResult& result) const;

 private:
  /// Runs the classifier, appends its outputs to `scores`, and does step 3, label.
  void classify(ConstSpan<float> windows, Span<nn::Peak> batch, NeuralScratch& scratch,
                HostArray<float>& scores) const;
  /// Step 4, estimates. It runs one regressor on the peaks whose label calls for it.
  void estimate(nn::Role role, Span<nn::Peak> batch, NeuralScratch& scratch) const;

  nn::Window window_;
  float threshold_;
  std::array<std::optional<Inference>, nn::kRoleNames.size()> models_;
};

}  // namespace driftlock::reference
