// The built-in engine against the frameworks that wrote its models, and against ONNX Runtime.

#include "reference/nn/inference.hpp"
#include <driftlock/io/onnx/models.hpp>
#include "reference/simd/targets.hpp"
#include "src/base/text.hpp"
#include "src/io/tests/onnx_builder.hpp"
#include "src/testing/support.hpp"

#include <cmath>
#include <random>

namespace driftlock::test {
namespace {

using Values = std::vector<float>;

Values evaluate(const nn::Model& model, const Values& inputs, SimdTarget simd = SimdTarget::kAuto) {
  Values outputs(inputs.size() / model.inputs * model.outputs);
  reference::InferenceScratch scratch;
  reference::Inference(model, reference::resolve(simd)).run(inputs, outputs, scratch);
  return outputs;
}

/// The largest difference, over the largest expected value.
double distance(const Values& expected, const Values& actual) {
  if (expected.size() != actual.size()) return HUGE_VAL;
  double scale = 1e-30;
  double largest = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!std::isfinite(expected[i] + actual[i])) return HUGE_VAL;
    scale = std::max<double>(scale, std::fabs(expected[i]));
    largest = std::max<double>(largest, std::fabs(expected[i] - actual[i]));
  }
  return largest / scale;
}

Values uniform(std::size_t count, float reach, std::mt19937& random) {
  Values values(count);
  for (float& value : values) value = reach * (static_cast<float>(random() % 20001) / 10000 - 1);
  return values;
}

/// A model of fixtures/onnx, and what its framework gives for some windows.
struct Exported {
  explicit Exported(const std::string& name)
      : model(io::read_model(source_path("fixtures/onnx/" + name + ".onnx"))),
        limit(name.ends_with("fp16") ? 1e-3 : 1e-5) {
    for (int i = 0; i < 8 * 27; ++i) inputs.push_back(static_cast<float>(i * 37 % 101) / 64 - 0.5F);
    const std::string text = read_file(source_path("fixtures/onnx/" + name + ".csv"));
    for (const std::string_view line : split(trim(text), '\n')) {
      for (const std::string_view number : split(line, ','))
        outputs.push_back(*parse_number<float>(number));
    }
  }

  nn::Model model;
  double limit;
  Values inputs, outputs;
};

constexpr std::array kFullyConnected{"keras",
                                     "pytorch-default",
                                     "pytorch-fp16",
                                     "pytorch-torchscript",
                                     "scikit-learn-binary",
                                     "scikit-learn-classes",
                                     "scikit-learn-regressor"};

TEST(Inference, ExportedModelsGiveTheirFrameworksOutputsWithTheSameBitsOnEveryTarget) {
  for (const char* name : kFullyConnected) {
    const Exported exported(name);
    ASSERT_EQ(exported.model.obstacle, "") << name;
    const Values outputs = evaluate(exported.model, exported.inputs);
    EXPECT_LE(distance(exported.outputs, outputs), exported.limit) << name;
    for (const SimdTarget simd : reference::available_simd_targets())
      EXPECT_EQ(evaluate(exported.model, exported.inputs, simd), outputs) << name;
  }
}

class WithOnnxRuntime : public ::testing::Test {
 protected:
  void SetUp() override {
    try {
      io::make_onnx_runtime_engine(*io::shipped_models()[0]);
    } catch (const BackendUnavailable& error) {
      GTEST_SKIP() << error.what();
    }
  }

  static nn::Model with_runtime(nn::Model model) {
    model.engine = io::make_onnx_runtime_engine(model);
    return model;
  }

  void expect_agreement(const nn::Model& model) {
    const Values inputs = uniform(std::size_t{101} * model.inputs, 1, random_);
    const double apart = distance(evaluate(with_runtime(model), inputs), evaluate(model, inputs));
    EXPECT_LE(apart, 1e-5) << model.name;
    worst_ = std::max(worst_, apart);
    RecordProperty("largest_distance", ::testing::PrintToString(worst_));
  }

  std::mt19937 random_{1};
  double worst_ = 0;
};

TEST_F(WithOnnxRuntime, ExportedModelsOfAnyKindAndBatchSizeRun) {
  std::vector<std::string> names(kFullyConnected.begin(), kFullyConnected.end());
  names.emplace_back("pytorch-convolutional");
  for (const std::string& name : names) {
    Exported exported(name);
    for (Values* lines :
         {&exported.inputs, &exported.outputs}) {  // Eleven, for a fixed batch of 8.
      const Values first(lines->begin(), lines->begin() + std::ssize(*lines) / 8 * 3);
      lines->insert(lines->end(), first.begin(), first.end());
    }
    EXPECT_LE(distance(exported.outputs, evaluate(with_runtime(exported.model), exported.inputs)),
              exported.limit)
        << name;
  }
}

TEST_F(WithOnnxRuntime, TheShippedModelsAgree) {
  for (const auto& model : io::shipped_models()) expect_agreement(*model);
}

TEST_F(WithOnnxRuntime, RandomModelsAgree) {
  constexpr std::array kActivations{"Relu", "LeakyRelu", "Elu",     "Sigmoid",
                                    "Tanh", "Softmax",   "Identity"};
  for (int trial = 0; trial < 300; ++trial) {
    std::int64_t width = 1 + random_() % 700;
    OnnxBuilder builder(width);
    const auto line = [&] { return builder.constant({width}, uniform(width, 1, random_)); };
    for (std::size_t layers = 1 + random_() % 5; layers > 0; --layers) {
      if (random_() % 4 == 0) builder.add("Sub", {line()}).add("Mul", {line()});
      const std::int64_t inputs = std::exchange(width, 1 + random_() % 140);
      const Values weights =
          uniform(inputs * width, 2.5F / std::sqrt(static_cast<float>(inputs)), random_);
      if (random_() % 2 == 0) {
        builder.add("Gemm", {builder.constant({width, inputs}, weights), line()})
            .attribute("transB", 1);
      } else {
        builder.add("MatMul", {builder.constant({inputs, width}, weights)}).add("Add", {line()});
      }
      builder.add(kActivations[random_() % kActivations.size()]);
    }
    expect_agreement(io::parse_model("model " + std::to_string(trial),
                                     builder.finish(width).SerializeAsString()));
  }
}

}  // namespace
}  // namespace driftlock::test
