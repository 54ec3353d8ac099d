#include <driftlock/io/onnx/models.hpp>
#include "src/io/onnx/graph.hpp"
#include "src/io/tests/onnx_builder.hpp"
#include "src/testing/support.hpp"

#include <cmath>
#include <random>

namespace driftlock::test {
namespace {

nn::Model parsed(const onnx::ModelProto& model) {
  return io::parse_model("model.onnx", model.SerializeAsString());
}

std::string refusal_of(const onnx::ModelProto& model) {
  return refusal([&] { parsed(model); });
}

OnnxBuilder two_to_one() {
  OnnxBuilder builder(2);
  builder.add("MatMul", {builder.constant({2, 1}, {3, 4})});
  return builder;
}

TEST(Onnx, ScalingsAndShiftsAreFoldedIntoTheMatrixBetweenThem) {
  OnnxBuilder builder(2);
  builder.add("Sub", {builder.constant({2}, {1, 2})}).add("Div", {builder.constant({}, {2})});
  builder.add("MatMul", {builder.constant({2, 1}, {3, 4})})
      .add("Add", {builder.constant({1}, {10})});
  const nn::Model model =
      parsed(builder.add("Mul", {builder.constant({}, {-2})}).add("Relu").finish(1));
  ASSERT_EQ(model.network->layers.size(), 1);
  EXPECT_THAT(model.network->layers[0].weights, ElementsAre(-3, -4));
  EXPECT_THAT(model.network->layers[0].bias, ElementsAre(-9));
}

TEST(Onnx, AShiftThatAHugeScaleFollowsIsNotFolded) {
  OnnxBuilder builder(2);
  builder.add("Sub", {builder.constant({2}, {1, 0})})
      .add("Div", {builder.constant({2}, {0x1p-30F, 1})});
  const nn::Model model =
      parsed(builder.add("MatMul", {builder.constant({2, 1}, {3, 4})}).finish(1));
  ASSERT_EQ(model.network->layers.size(), 2);
  EXPECT_THAT(model.network->layers[0].weights, ElementsAre(1, 0, 0, 1));
  EXPECT_THAT(model.network->layers[0].bias, ElementsAre(-1, 0));
  EXPECT_THAT(model.network->layers[1].weights, ElementsAre(0x3p30F, 4));
  EXPECT_THAT(model.network->layers[1].bias, ElementsAre(0));
}

TEST(Onnx, WhatIsNotFullyConnectedIsNamed) {
  EXPECT_THAT(parsed(two_to_one().add("Softplus").finish(1)).obstacle,
              HasSubstr("operator 'Softplus' (node 'v2')"));
  const nn::Model residual = parsed(two_to_one().add("Relu").add("Add", {"v1"}).finish(1));
  EXPECT_FALSE(residual.network);
  EXPECT_THAT(residual.obstacle,
              HasSubstr("'Add' (node 'v3') with an operand that is not constant"));
  EXPECT_THAT(parsed(two_to_one().add("Softmax").attribute("axis", 0).finish(1)).obstacle,
              HasSubstr("'Softmax'"));
  onnx::ModelProto foreign = two_to_one().add("Relu").finish(1);
  foreign.mutable_graph()->mutable_node(1)->set_domain("other");
  EXPECT_THAT(parsed(foreign).obstacle, HasSubstr("of the domain 'other'"));
}

TEST(Onnx, ShapesAndValuesAreCheckedOnLoading) {
  OnnxBuilder wide = two_to_one();
  EXPECT_THAT(refusal_of(wide.add("Gemm", {wide.constant({2, 1}, {1, 1})}).finish(1)),
              AllOf(HasSubstr("model.onnx: "), HasSubstr("weights of shape [2, 1] for 1 inputs")));
  OnnxBuilder bias = two_to_one();
  EXPECT_THAT(refusal_of(bias.add("Add", {bias.constant({3}, {1, 2, 3})}).finish(1)),
              HasSubstr("operand of shape [3] for 1 values"));
  OnnxBuilder column(2);
  EXPECT_THAT(refusal_of(column.add("Add", {column.constant({2, 1}, {1, 2})}).finish(2)),
              HasSubstr("operand of shape [2, 1]"));
  EXPECT_THAT(refusal_of(two_to_one().finish(7)), HasSubstr("declares 7 outputs, but computes 1"));
  OnnxBuilder cut(2);
  EXPECT_THAT(refusal_of(cut.add("MatMul", {cut.constant({2, 2}, {1, 2, 3})}).finish(2)),
              HasSubstr("tensor 'c1' has 3 values, but the shape [2, 2]"));
  OnnxBuilder nan(1);
  EXPECT_THAT(refusal_of(nan.add("MatMul", {nan.constant({1, 1}, {NAN})}).finish(1)),
              HasSubstr("layer 1 has a weight or bias that is not finite"));
  onnx::ModelProto circle = two_to_one().add("Relu").finish(1);
  circle.mutable_graph()->mutable_node(0)->set_input(0, "v2");
  EXPECT_THAT(refusal_of(circle), HasSubstr("does not follow from the input"));
}

TEST(Onnx, AModelMustFitItsRoleAndTheSettings) {
  const auto message = [](nn::Role role, const onnx::ModelProto& model, NnSettings settings) {
    nn::Models models = io::shipped_models();
    models[role] = std::make_shared<const nn::Model>(parsed(model));
    return refusal([&] { nn::models_in_use(models, settings); });
  };
  OnnxBuilder fitting(346);
  fitting.add("MatMul", {fitting.constant({346, 1}, std::vector<float>(346, 1))});
  EXPECT_THAT(message(nn::kClassifier, two_to_one().finish(1), {}),
              AllOf(HasSubstr("takes 2 values"), HasSubstr("7 x 7 x 7 + 3 = 346")));
  EXPECT_THAT(message(nn::kPairRegressor, fitting.finish(1), {}), HasSubstr("at least 10"));
  EXPECT_THAT(message(nn::kClassifier, fitting.finish(1), {.share_first = true}),
              HasSubstr("trained with other settings; it needs 'nn.shareFirst=false'"));
  EXPECT_THAT(message(nn::kClassifier, fitting.add("Sigmoid").finish(1), {}),
              HasSubstr("nn.logits=false"));
}

TEST(Onnx, WeightsInAnotherFileMustLieBesideTheModel) {
  const TemporaryFolder folder;
  const auto reading = [&](const std::string& location) {
    onnx::ModelProto model = two_to_one().finish(1);
    onnx::TensorProto& tensor = *model.mutable_graph()->mutable_initializer(0);
    tensor.clear_float_data();
    tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    auto& entry = *tensor.add_external_data();
    entry.set_key("location");
    entry.set_value(location);
    return [path = folder.write("model.onnx", model.SerializeAsString())] {
      return io::read_model(path);
    };
  };
  folder.write("weights", std::string("\0\0\x80\x3f\0\0\0\x40", 8));
  const nn::Model model = reading("weights")();
  EXPECT_THAT(io::parse_model("again", model.onnx).network->layers[0].weights, ElementsAre(1, 2));
  EXPECT_THAT(refusal(reading("lost")), AllOf(HasSubstr("tensor 'c1'"), HasSubstr("'lost'")));
  EXPECT_THAT(refusal(reading("a/../../weights")), HasSubstr("not a file in the model's folder"));
}

TEST(Onnx, ACutModelIsRefusedAndASpoiledOneRefusedOrSound) {
  std::mt19937 random(1);
  for (const char* name : {"keras", "pytorch-torchscript", "scikit-learn-binary"}) {
    const std::string whole =
        read_file(source_path("fixtures/onnx/" + std::string(name) + ".onnx"));
    for (std::size_t size = 0; size + 40 < whole.size(); size += 7)
      EXPECT_THAT(refusal([&] { io::parse_model(name, whole.substr(0, size)); }), HasSubstr(name));
    int refused = 0;
    for (int trial = 0; trial < 3000; ++trial) {
      std::string spoiled = whole;
      spoiled[random() % whole.size()] ^= static_cast<char>(1 << random() % 7);
      try {
        const nn::Model model = io::parse_model(name, spoiled);
        std::size_t width = model.inputs;
        const nn::Network network = model.network.value_or(nn::Network{});
        for (const nn::Layer& layer : network.layers) {
          ASSERT_EQ(layer.inputs, width);
          ASSERT_EQ(layer.weights.size(), width * layer.outputs);
          ASSERT_EQ(layer.bias.size(), width = layer.outputs);
        }
      } catch (const InputError&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, 100) << name;
  }
}

TEST(Onnx, EveryHalfConvertsBothWaysAndRoundingTiesGoToTheEvenOne) {
  EXPECT_EQ(io::from_half(0x3C00), 1);
  EXPECT_EQ(io::from_half(0x8001), -0x1p-24F);
  EXPECT_EQ(io::from_half(0x7BFF), 65504);
  for (std::uint16_t bits = 0; bits < 0x7C00; ++bits) {
    const float low = io::from_half(bits);
    const float middle = (low + (bits < 0x7BFF ? io::from_half(bits + 1) : 65536)) / 2;
    ASSERT_EQ(io::to_half(-low), bits | 0x8000);
    ASSERT_EQ(io::to_half(middle), bits + bits % 2);
    ASSERT_EQ(io::to_half(std::nextafter(middle, 0.0F)), bits);
    ASSERT_EQ(io::to_half(std::nextafter(middle, 1e9F)), bits + 1);
  }
  EXPECT_TRUE(std::isnan(io::from_half(io::to_half(NAN))));
}

}  // namespace
}  // namespace driftlock::test
