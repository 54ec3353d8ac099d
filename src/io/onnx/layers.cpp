#include "src/io/onnx/layers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace driftlock::io {
namespace {

/// A scaling that no matrix can take up becomes a matrix of its own.
constexpr std::uint32_t kMaxDiagonal = 4096;

/// As many as the largest model holds. A small one could ask for more by using a matrix many times.
constexpr std::size_t kMaxWeights = std::size_t{1} << 27;

/// Standardising an input that hardly varies gives a huge scale and a huge shift, which cancel.
/// Folded into a sum, they would drown its other terms.
constexpr double kMaxFoldedShift = 16;

}  // namespace

void LayerBuilder::multiply(const Constant& matrix) {
  if (is_open_) open_layer();
  split_off_large_shifts();
  make_room(matrix.values.size());
  nn::Layer layer{width(), static_cast<std::uint32_t>(matrix.shape[1])};
  std::vector<double> bias(layer.outputs, 0);
  for (std::size_t i = 0; i < matrix.values.size(); ++i) {
    layer.weights.push_back(static_cast<float>(scale_[i / layer.outputs] * matrix.values[i]));
    bias[i % layer.outputs] += shift_[i / layer.outputs] * matrix.values[i];
  }
  layer.bias.assign(layer.outputs, 0.0F);
  scale_.assign(layer.outputs, 1);
  shift_ = std::move(bias);
  network_.layers.push_back(std::move(layer));
  is_open_ = true;
}

void LayerBuilder::scale(const std::vector<double>& factors) {
  for (std::uint32_t i = 0; i < width(); ++i) {
    scale_[i] *= factors[i];
    shift_[i] *= factors[i];
  }
}

void LayerBuilder::shift(const std::vector<double>& terms) {
  for (std::uint32_t i = 0; i < width(); ++i) shift_[i] += terms[i];
}

void LayerBuilder::activate(nn::Activation activation, float alpha) {
  open_layer();
  network_.layers.back().finish = {activation, alpha};
  is_open_ = false;
}

void LayerBuilder::round_to_half() {
  if (has_pending()) open_layer();
  (network_.layers.empty() ? network_.half_input : network_.layers.back().finish.to_half) = true;
  is_open_ = false;
}

nn::Network LayerBuilder::finish() && {
  if (has_pending() || network_.layers.empty()) open_layer();
  for (std::size_t i = 0; i < network_.layers.size(); ++i) {
    const auto is_finite = [](float value) { return std::isfinite(value); };
    if (!std::ranges::all_of(network_.layers[i].weights, is_finite) ||
        !std::ranges::all_of(network_.layers[i].bias, is_finite)) {
      throw InputError(fmt::format("layer {} has a weight or bias that is not finite", i + 1));
    }
  }
  return std::move(network_);
}

bool LayerBuilder::has_pending() const {
  return std::ranges::count(scale_, 1.0) != width() || std::ranges::count(shift_, 0.0) != width();
}

void LayerBuilder::make_room(std::size_t weights) {
  weights_ += weights;
  if (weights_ > kMaxWeights)
    throw NotFullyConnected(
        fmt::format("the built-in engine takes {} weights at most", kMaxWeights));
}

void LayerBuilder::add_identity(const std::vector<double>& terms) {
  if (width() > kMaxDiagonal) {
    throw NotFullyConnected(
        fmt::format("the built-in engine cannot fold an operation on over {} values into a matrix",
                    kMaxDiagonal));
  }
  make_room(std::size_t{width()} * width());
  nn::Layer identity{width(), width(), HostArray<float>(std::size_t{width()} * width(), 0),
                     HostArray<float>(terms.begin(), terms.end())};
  for (std::size_t i = 0; i < width(); ++i) identity.weights[i * width() + i] = 1;
  network_.layers.push_back(std::move(identity));
}

void LayerBuilder::split_off_large_shifts() {
  std::vector<double> terms(width(), 0);
  for (std::uint32_t i = 0; i < width(); ++i) {
    if (std::fabs(shift_[i]) > kMaxFoldedShift && scale_[i] != 0)
      terms[i] = std::exchange(shift_[i], 0) / scale_[i];
  }
  if (std::ranges::count(terms, 0.0) != width()) add_identity(terms);
}

void LayerBuilder::open_layer() {
  if (!std::exchange(is_open_, true)) {
    split_off_large_shifts();
    add_identity(std::vector<double>(width(), 0));
  }
  nn::Layer& layer = network_.layers.back();
  for (std::size_t i = 0; i < layer.weights.size(); ++i)
    layer.weights[i] = static_cast<float>(layer.weights[i] * scale_[i % width()]);
  for (std::uint32_t i = 0; i < width(); ++i)
    layer.bias[i] = static_cast<float>(layer.bias[i] * scale_[i] + shift_[i]);
  std::ranges::fill(scale_, 1);
  std::ranges::fill(shift_, 0);
}

}  // namespace driftlock::io
