#pragma once

// The classes that a classifier stores, as those of scikit-learn do. Failures throw InputError.

#include "src/io/onnx/graph.hpp"

namespace driftlock::io {

/// Its classes are not the finder's labels, so no engine can use the model.
class ForeignClasses : public InputError {
 public:
  using InputError::InputError;
};

struct Classes {
  /// The label that each of the model's scores stands for.
  std::vector<std::uint32_t> labels;
  /// The output that names each peak's class, if there is one.
  std::string decision;
  /// Whether that is plainly the class of the highest score.
  bool highest_wins = true;

  /// How many scores there are once each stands at its label's place.
  [[nodiscard]] std::uint32_t width() const;
};

/// Nothing if the model stores none. Throws ForeignClasses unless each is 0, 1 or 2.
std::optional<Classes> classes_of(const Graph& graph);

/// Moves each score to its label's place. A label that the model lacks gets the probability 0.
/// Throws NotFullyConnected if the highest of those might not give the model's own decision.
void sort_scores(nn::Network& network, const Classes& classes);

}  // namespace driftlock::io
