#include <driftlock/properties/draw.hpp>
#include <driftlock/properties/generators.hpp>

#include <fmt/core.h>

#include <cfloat>
#include <cmath>
#include <random>

namespace driftlock::gen {
namespace {

using nn::Activation;

enum class Weights {
  kSmooth,  ///< Sums whose last bits depend on their order.
  kCoarse,  ///< Few and whole, so that scores tie and lie on the threshold.
  kWild     ///< Some so large that sums overflow.
};

float draw_weight(Weights kind, std::uint32_t inputs, std::mt19937& random) {
  const float unit = static_cast<float>(random() % 20001) / 10000 - 1;
  if (kind == Weights::kCoarse) return random() % inputs < 2 ? std::round(unit) : 0;
  if (kind == Weights::kWild && random() % inputs < 2)
    return unit * (random() % 2 == 0 ? 3e38F : 1e4F);
  return 3 * unit / std::sqrt(static_cast<float>(inputs));
}

nn::Finish draw_finish() {
  return {one_of({Activation::kRelu, Activation::kNone, Activation::kLeakyRelu, Activation::kElu,
                  Activation::kSigmoid, Activation::kTanh, Activation::kSilu, Activation::kGelu,
                  Activation::kSoftmax}),
          0.2F, chance(10)};
}

/// The last layer's biases are `centres`, around which the outputs then scatter.
std::shared_ptr<const nn::Model> draw_model(const char* role, std::uint32_t inputs,
                                            const HostArray<float>& centres) {
  const Weights kind =
      one_of({Weights::kSmooth, Weights::kSmooth, Weights::kCoarse, Weights::kWild});
  std::mt19937 random(between(0, 1000000));
  nn::Model model{role, {}, inputs, static_cast<std::uint32_t>(centres.size())};
  nn::Network& network = model.network.emplace(nn::Network{chance(20)});
  for (int hidden = between(0, 2); hidden >= 0; --hidden) {
    const std::uint32_t outputs =
        hidden > 0 ? one_of({4U, 1U, 15U, 17U, 32U, 33U, 64U, 65U}) : model.outputs;
    nn::Layer layer{inputs, outputs, HostArray<float>(std::size_t{inputs} * outputs),
                    hidden > 0 ? HostArray<float>(outputs) : centres,
                    hidden > 0 ? draw_finish() : nn::Finish{.to_half = chance(20)}};
    for (float& weight : layer.weights) weight = draw_weight(kind, inputs, random);
    for (std::uint32_t j = 0; hidden > 0 && j < outputs; ++j)
      layer.bias[j] = draw_weight(kind, 16, random);
    model.name += fmt::format(" {}", outputs);
    network.layers.push_back(std::move(layer));
    inputs = outputs;
  }
  return std::make_shared<const nn::Model>(std::move(model));
}

NnSettings draw_nn_settings() {
  NnSettings s{.enabled = true,
               .half_rows = one_of({1, 0, 3, 5}),
               .half_pads = one_of({1, 0, 2, 3, 9}),
               .half_bins = one_of({1, 0, 2, 3, 9}),
               .share_first = chance(40),
               .classify = !chance(15),
               .classical_estimate = chance(15)};
  sometimes(s.index_data, {false});
  sometimes(s.boundary, {0, 7});
  sometimes(s.logits, {false});
  sometimes(s.threshold, {0.1F, 0.9F});
  sometimes(s.pairs, {false});
  sometimes(s.split_flags, {false});
  return s;
}

Frame draw_neural_frame(const DetectorSettings& detector) {
  Frame frame = *digit_frame(one_of({2, 4}), detector);
  const std::uint32_t inputs = nn::Window(frame.conditions.settings.nn = draw_nn_settings()).size();
  HostArray<float> single{0, 0, 1, 1, 4};
  HostArray<float> pair{0, 0, 0, 0, 1, 1, 1, 1, 4, 4};
  single.resize(one_of({5, 7}), 0);
  pair.resize(one_of({10, 11}), 0);
  frame.conditions.models = {
      draw_model("a classifier", inputs, HostArray<float>(one_of({3, 1, 3, 2, 5}), 0)),
      draw_model("a single-cluster regressor", inputs, single),
      chance(15) ? nullptr : draw_model("a two-cluster regressor", inputs, pair)};
  return frame;
}

class PickingEngine : public nn::Engine {
 public:
  PickingEngine(std::uint32_t inputs, std::uint32_t outputs) : inputs_(inputs), outputs_(outputs) {}

  void run(ConstSpan<float> inputs, Span<float> outputs) const override {
    if (inputs.size() / inputs_ != outputs.size() / outputs_)
      throw std::logic_error("an engine was given more or fewer windows than lines to fill");
    constexpr std::array<float, 8> kUsual{0, 0.5F, 1, 1, 2, 2, 3, -1};
    constexpr std::array<float, 6> kRare{NAN, INFINITY, -INFINITY, -0.0F, FLT_MAX, 200};
    for (std::size_t peak = 0; peak < outputs.size() / outputs_; ++peak) {
      std::uint32_t hash = 0;
      for (const float value : inputs.slice(peak * inputs_, (peak + 1) * inputs_))
        hash = 31 * hash + std::bit_cast<std::uint32_t>(value);
      std::minstd_rand random(hash + outputs_);
      for (float& value : outputs.slice(peak * outputs_, (peak + 1) * outputs_)) {
        value = random() % 25 == 0 ? kRare.at(random() % kRare.size())
                                   : kUsual.at(random() % kUsual.size());
      }
    }
  }

 private:
  std::uint32_t inputs_, outputs_;
};

Frame draw_engine_frame() {
  Frame frame = *strip_frame();
  NnSettings& settings = frame.conditions.settings.nn = draw_nn_settings();
  settings.half_rows = settings.half_pads = settings.half_bins = 1;
  settings.engine = NnEngine::kOnnxRuntime;  // Stands for any but the built-in one.
  const std::uint32_t inputs = nn::Window(settings).size();
  const auto model = [inputs](std::uint32_t outputs) {
    return std::make_shared<const nn::Model>(
        nn::Model{.name = "an engine's model",
                  .inputs = inputs,
                  .outputs = outputs,
                  .engine = std::make_shared<PickingEngine>(inputs, outputs)});
  };
  frame.conditions.models = {model(one_of({3, 1, 2, 5})), model(5),
                             chance(15) ? nullptr : model(10)};
  return frame;
}

}  // namespace

rc::Gen<Frame> neural_frame(const DetectorSettings& detector) {
  return rc::gen::exec([detector] { return draw_neural_frame(detector); });
}

rc::Gen<Frame> engine_frame() { return rc::gen::exec(draw_engine_frame); }

}  // namespace driftlock::gen
