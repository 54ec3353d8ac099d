#pragma once

// Gathers a chain of operations into layers. Scalings and shifts are folded into the nearest
// matrix.

#include "src/io/onnx/graph.hpp"

namespace driftlock::io {

class LayerBuilder {
 public:
  LayerBuilder(std::uint32_t inputs, bool half_input)
      : network_{half_input}, scale_(inputs, 1), shift_(inputs, 0) {}

  /// How many values a peak has by now.
  [[nodiscard]] std::uint32_t width() const { return scale_.size(); }

  /// By a matrix of `width()` lines.
  void multiply(const Constant& matrix);
  // Each takes `width()` values.
  void scale(const std::vector<double>& factors);
  void shift(const std::vector<double>& terms);
  void activate(nn::Activation activation, float alpha = 0);
  void round_to_half();

  nn::Network finish() &&;

 private:
  [[nodiscard]] bool has_pending() const;
  /// Counts a new layer's weights, before memory is taken for them.
  void make_room(std::size_t weights);
  /// Adds a layer that only adds `terms`.
  void add_identity(const std::vector<double>& terms);
  void split_off_large_shifts();
  /// Leaves nothing pending, and the last layer open.
  void open_layer();

  nn::Network network_;
  std::size_t weights_ = 0;
  /// Whether the last layer can still take up a scaling, a shift or an activation.
  bool is_open_ = false;
  /// Pending: the values by now are the last layer's results times `scale_`, plus `shift_`.
  std::vector<double> scale_, shift_;
};

}  // namespace driftlock::io
