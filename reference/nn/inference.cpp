// Step 2 of docs/neural.md, by the built-in engine. Each SIMD lane has an output of its own, so the
// number of lanes changes no sum. Highway compiles this file once for each instruction set.

#include "reference/nn/inference.hpp"
#include "reference/simd/targets.hpp"
#include "src/core/nn/activation.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reference/nn/inference.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace driftlock::reference::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloat;
using Vector = hn::Vec<decltype(kFloat)>;
constexpr std::size_t kLanes = hn::MaxLanes(kFloat);
constexpr std::size_t kPanel = PackedLayer::kPanelOutputs;
constexpr std::size_t kVectors = kPanel / kLanes;
/// Twelve vectors of sums hide the latency of two multipliers, and leave four registers free.
constexpr std::size_t kSumVectors = 12;
constexpr std::size_t kTilePeaks = std::max<std::size_t>(kSumVectors / kVectors, 1);

/// A multiply-add that rounds once. Highway's MulAdd rounds twice where the hardware has no such
/// instruction.
HWY_INLINE Vector fused(Vector a, Vector b, Vector sum) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(a, b, sum);
#else
  std::array<std::array<float, kLanes>, 3> lanes;
  hn::StoreU(a, kFloat, lanes[0].data());
  hn::StoreU(b, kFloat, lanes[1].data());
  hn::StoreU(sum, kFloat, lanes[2].data());
  for (std::size_t i = 0; i < kLanes; ++i)
    lanes[2][i] = std::fma(lanes[0][i], lanes[1][i], lanes[2][i]);
  return hn::LoadU(kFloat, lanes[2].data());
#endif
}

/// The sums of one panel of outputs, for the peaks whose inputs `lines` point to.
HWY_INLINE void multiply_tile(const std::array<const float*, kTilePeaks>& lines, std::size_t inputs,
                              const float* panel, float* out, std::size_t out_stride) {
  std::array<Vector, kTilePeaks * kVectors> sums;
#pragma GCC unroll 16
  for (std::size_t i = 0; i < sums.size(); ++i)
    sums[i] = hn::Load(kFloat, panel + i % kVectors * kLanes);
#pragma GCC unroll 2
  for (std::size_t k = 0; k < inputs; ++k) {
    panel += kPanel;
#pragma GCC unroll 16
    for (std::size_t i = 0; i < sums.size(); ++i) {
      sums[i] = fused(hn::Set(kFloat, lines[i / kVectors][k]),
                      hn::Load(kFloat, panel + i % kVectors * kLanes), sums[i]);
    }
  }
#pragma GCC unroll 16
  for (std::size_t i = 0; i < sums.size(); ++i)
    hn::Store(sums[i], kFloat, out + i / kVectors * out_stride + i % kVectors * kLanes);
}

/// Applies the activation. The recursion turns it into a template argument, so that the compiler
/// can vectorise the loop.
template <nn::Activation kActivation = nn::Activation::kNone>
void finish_all(Span<float> sums, nn::Finish finish) {
  if constexpr (kActivation != nn::Activation::kSoftmax) {
    if (finish.activation != kActivation) {
      return finish_all<static_cast<nn::Activation>(static_cast<int>(kActivation) + 1)>(sums,
                                                                                        finish);
    }
    for (float& sum : sums)
      sum = formulas::finished(sum, {kActivation, finish.alpha, finish.to_half});
  }
}

/// Step 2, inference, for one layer. A last tile that is short of peaks repeats the last one.
void apply_layer(const PackedLayer& layer, const float* in, std::size_t in_stride,
                 std::size_t peaks, HostArray<float>& out) {
  const std::size_t stride = layer.padded_outputs;
  out.resize(round_up(peaks, kTilePeaks) * stride);
  for (std::size_t output = 0; output < stride; output += kPanel) {
    for (std::size_t first = 0; first < peaks; first += kTilePeaks) {
      std::array<const float*, kTilePeaks> lines;
      for (std::size_t i = 0; i < kTilePeaks; ++i)
        lines[i] = in + std::min(first + i, peaks - 1) * in_stride;
      multiply_tile(lines, layer.inputs, &layer.panels[output * (layer.inputs + 1)],
                    &out[first * stride + output], stride);
    }
  }
  finish_all({out.data(), peaks * stride}, layer.finish);
  for (std::size_t i = 0; layer.finish.activation == nn::Activation::kSoftmax && i < peaks; ++i)
    formulas::apply_softmax({&out[i * stride], layer.outputs}, layer.finish.to_half);
}

}  // namespace
}  // namespace driftlock::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace driftlock::reference {

PackedLayer::PackedLayer(const nn::Layer& layer)
    : inputs(layer.inputs),
      outputs(layer.outputs),
      padded_outputs(round_up(outputs, kPanelOutputs)),
      panels(std::size_t{padded_outputs} * (inputs + 1), 0),
      finish(layer.finish) {
  for (std::size_t output = 0; output < outputs; ++output) {
    const std::size_t lane = output % kPanelOutputs;
    float* column = &panels[(output - lane) * (inputs + 1) + lane];
    column[0] = layer.bias[output];
    for (std::size_t k = 0; k < inputs; ++k)
      column[(k + 1) * kPanelOutputs] = layer.weights[k * outputs + output];
  }
}

Inference::Inference(const nn::Model& model, SimdTarget simd) : model_(model), simd_(simd) {
  if (model.engine) return;
  for (const nn::Layer& layer : model.network->layers) layers_.emplace_back(layer);
}

void Inference::run(ConstSpan<float> inputs, Span<float> outputs, InferenceScratch& scratch) const {
  if (model_.engine) return model_.engine->run(inputs, outputs);
  // This many peaks pass through all layers together. We chose a multiple of every kTilePeaks.
  constexpr std::size_t kBlockPeaks = 48;
  const std::size_t total = inputs.size() / model_.inputs;
  for (std::size_t first = 0; first < total; first += kBlockPeaks) {
    const std::size_t peaks = std::min(kBlockPeaks, total - first);
    const float* lines = &inputs[first * model_.inputs];
    std::size_t stride = model_.inputs;
    if (model_.network->half_input) {
      scratch[0].resize(peaks * stride);
      std::transform(lines, lines + peaks * stride, scratch[0].begin(),
                     [](float x) { return formulas::rounded_to_half(x); });
      lines = scratch[0].data();
    }
    for (const PackedLayer& layer : layers_) {
      DRIFTLOCK_SIMD_VERSION(simd_, apply_layer)(layer, lines, stride, peaks, scratch[1]);
      std::swap(scratch[0], scratch[1]);
      lines = scratch[0].data();
      stride = layer.padded_outputs;
    }
    for (std::size_t i = 0; i < peaks; ++i)
      std::copy_n(lines + i * stride, model_.outputs, &outputs[(first + i) * model_.outputs]);
  }
}

}  // namespace driftlock::reference
#endif
