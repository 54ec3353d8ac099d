#pragma once

// Step 2 of docs/neural.md.

#include <driftlock/core/nn/network.hpp>

namespace driftlock::reference {

/// A layer whose outputs are cut into panels, each with its biases and then its weights by input.
/// One panel stays in the first-level cache while a block of peaks passes it.
struct PackedLayer {
  static constexpr std::uint32_t kPanelOutputs = 16;

  explicit PackedLayer(const nn::Layer& layer);

  std::uint32_t inputs, outputs, padded_outputs;
  HostArray<float> panels;
  nn::Finish finish;
};

/// One thread's working memory: what a layer reads, and what it writes.
using InferenceScratch = std::array<HostArray<float>, 2>;

/// Evaluates a model, which must outlast it. Threads may share it.
class Inference {
 public:
  Inference(const nn::Model& model, SimdTarget simd);

  [[nodiscard]] std::uint32_t outputs() const { return model_.outputs; }
  /// Step 2, inference. `inputs` holds the peaks' windows end to end, and `outputs` their outputs.
  void run(ConstSpan<float> inputs, Span<float> outputs, InferenceScratch& scratch) const;

 private:
  const nn::Model& model_;
  SimdTarget simd_;
  std::vector<PackedLayer> layers_;
};

}  // namespace driftlock::reference
