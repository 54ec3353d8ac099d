#include "src/io/onnx/trial.hpp"

#include "src/core/nn/activation.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace driftlock::io {

std::vector<float> trial_windows(std::uint32_t width) {
  constexpr std::array<std::pair<float, float>, kTrialGroups> kRanges{
      {{0, 1}, {-1, 1}, {-10, 10}, {-300, 300}}};
  std::minstd_rand random(width);
  std::vector<float> windows;
  for (const auto& [low, high] : kRanges) {
    for (std::size_t i = 0; i < kTrialGroupPeaks * width; ++i)
      windows.push_back(low + (high - low) * static_cast<float>(random() % 4096) / 4096);
  }
  return windows;
}

std::vector<float> trial_outputs(const nn::Network& network) {
  std::vector<float> lines = trial_windows(network.layers.front().inputs);
  for (const nn::Layer& layer : network.layers) {
    std::vector<float> next;
    for (std::size_t first = 0; first < lines.size(); first += layer.inputs) {
      next.insert(next.end(), layer.bias.begin(), layer.bias.end());
      const Span<float> sums(&next[next.size() - layer.outputs], layer.outputs);
      for (std::size_t i = 0; i < layer.inputs; ++i) {
        for (std::size_t k = 0; k < sums.size(); ++k)
          sums[k] += lines[first + i] * layer.weights[i * layer.outputs + k];
      }
      if (layer.finish.activation == nn::Activation::kSoftmax) {
        formulas::apply_softmax(sums, layer.finish.to_half);
      } else {
        for (float& sum : sums) sum = formulas::finished(sum, layer.finish);
      }
    }
    lines = std::move(next);
  }
  return lines;
}

bool are_probabilities(const std::vector<float>& scores) {
  constexpr float kRounding = 1e-3F;
  float lowest = INFINITY;
  float highest = -INFINITY;
  for (const float score : scores) {
    lowest = std::fmin(lowest, score);
    highest = std::fmax(highest, score);
  }
  return lowest < highest && lowest > -kRounding && highest < 1 + kRounding;
}

}  // namespace driftlock::io
