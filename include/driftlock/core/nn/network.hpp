#pragma once

// The neural cluster finder's models, in the form that step 2 of docs/neural.md evaluates.

#include <driftlock/base/memory.hpp>
#include <driftlock/core/stage_settings.hpp>

#include <memory>
#include <optional>
#include <string>

namespace driftlock::nn {

enum class Activation { kNone, kRelu, kLeakyRelu, kElu, kSigmoid, kTanh, kSilu, kGelu, kSoftmax };

/// What is done to each of a layer's sums, to make the layer's output.
struct Finish {
  Activation activation = Activation::kNone;
  float alpha = 0;       ///< The factor for negative sums in kLeakyRelu and kElu.
  bool to_half = false;  ///< Whether the results are rounded to binary16.
};

/// An output's sum starts at its bias, and takes the inputs in ascending order, each by one fused
/// multiply-add. That order is the same on every back end, whatever its tiles.
struct Layer {
  std::uint32_t inputs = 0, outputs = 0;
  HostArray<float> weights;  ///< Input k feeds output j by element `k * outputs + j`.
  HostArray<float> bias;
  Finish finish;
};

/// A fully connected network of at least one layer.
struct Network {
  bool half_input = false;  ///< Whether the inputs are rounded to binary16.
  std::vector<Layer> layers;
};

/// Another library's evaluation of a model, on the host. Any thread may call it.
class Engine {
 public:
  virtual ~Engine() = default;
  /// `inputs` holds the windows of a batch of peaks end to end, and `outputs` their outputs.
  virtual void run(ConstSpan<float> inputs, Span<float> outputs) const = 0;
};

struct Model {
  std::string name;  ///< For messages.
  std::string onnx;  ///< The file's bytes.
  std::uint32_t inputs = 0, outputs = 0;
  /// Whether a trial has shown that its only output stays within 0 and 1.
  bool gives_probability = false;
  /// From the model's metadata, or empty: the `nn` settings that it was trained with, as `--set`
  /// takes them, and the role that it was trained for, which is one of kRoleNames.
  std::string trained_with, trained_as;
  /// Absent if the model is not fully connected, for the reason in `obstacle`.
  std::optional<Network> network;
  std::string obstacle;
  /// If set, back ends call this in place of evaluating `network`.
  std::shared_ptr<const Engine> engine;
  /// Whether it is one of the shipped networks, which serve only ALICE's detector.
  bool is_shipped = false;
};

/// A regressor's number is also the number of clusters that it estimates.
enum Role { kClassifier, kSingleRegressor, kPairRegressor };

/// A model's file is its role's name with `.onnx`.
inline constexpr std::array<const char*, 3> kRoleNames{"classifier", "single", "pair"};

/// A model for each Role. Any of them may be null.
using Models = std::array<std::shared_ptr<const Model>, kRoleNames.size()>;

/// The models that the settings call on. Throws InputError if one of them is missing, cannot be
/// evaluated, or does not fit the settings.
Models models_in_use(const Models& models, const NnSettings& settings);

/// Step 3, label: what a classifier's only score must exceed. It is `nn.threshold`, or its logit.
float score_threshold(const NnSettings& settings);

}  // namespace driftlock::nn
