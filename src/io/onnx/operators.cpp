// Reads a fully connected network from a graph: a chain of nodes, each of which takes the one
// before it and constants.

#include "src/base/text.hpp"
#include "src/io/onnx/layers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace driftlock::io {
namespace {

using Node = onnx::NodeProto;
using nn::Activation;

[[noreturn]] void give_up(const Node& node, std::string_view circumstance = "") {
  throw NotFullyConnected(
      fmt::format("the built-in engine does not support {}{}", text_of_node(node), circumstance));
}

/// A node of the chain, or a group of nodes under a name of its own.
struct Step {
  const Node* node;
  std::string operation;
  std::string input;
};

bool is_standard(const Node& node) {
  return node.domain().empty() || node.domain() == "ai.onnx" || node.domain() == "ai.onnx.ml";
}

bool is_made_by(const Graph& graph, const std::string& value, std::string_view operation,
                int inputs) {
  const Node* node = graph.producer(value);
  return node != nullptr && is_standard(*node) && node->op_type() == operation &&
         node->input_size() == inputs;
}

/// x * sigmoid(x), and the scores [1 - p, p] of scikit-learn's binary classifiers.
std::optional<Step> group_ending_in(const Graph& graph, const Node& node) {
  if (node.input_size() != 2) return std::nullopt;
  for (const int side : {0, 1}) {
    if (node.op_type() == "Mul" && is_made_by(graph, node.input(side), "Sigmoid", 1) &&
        graph.producer(node.input(side))->input(0) == node.input(1 - side)) {
      return Step{&node, "Swish", node.input(1 - side)};
    }
  }
  if (node.op_type() != "Concat" || int_attribute(node, "axis", 0) == 0 ||
      !is_made_by(graph, node.input(0), "Sub", 2))
    return std::nullopt;
  const Node& difference = *graph.producer(node.input(0));
  if (difference.input(1) != node.input(1) || !graph.is_constant(difference.input(0)) ||
      graph.constant(difference.input(0)).values != std::vector{1.0})
    return std::nullopt;
  return Step{&node, "with complement", node.input(1)};
}

Step step_ending_in(const Graph& graph, const Node& node) {
  if (!is_standard(node)) give_up(node, " of the domain " + quoted_excerpt(node.domain()));
  if (const auto group = group_ending_in(graph, node)) return *group;
  std::vector<std::string> variables;
  for (const std::string& value : node.input()) {
    if (!value.empty() && !graph.is_constant(value)) variables.push_back(value);
  }
  if (variables.empty()) give_up(node, ", which does not depend on the input");
  return {&node, node.op_type(), variables[0]};
}

std::vector<Step> chain_of(const Graph& graph) {
  std::vector<Step> steps;
  for (std::string value = graph.output().name; value != graph.input().name;
       value = steps.back().input) {
    const Node* node = graph.producer(value);
    if (node == nullptr || std::ssize(steps) == graph.model().graph().node_size()) {
      throw InputError(fmt::format("{} does not follow from the input", quoted_excerpt(value)));
    }
    if (node->output(0) != value) give_up(*node, " beyond its first result");
    steps.push_back(step_ending_in(graph, *node));
  }
  std::ranges::reverse(steps);
  return steps;
}

class Reader {
 public:
  explicit Reader(const Graph& graph)
      : graph_(graph),
        layers_(graph.input().width(), graph.input().is_half()),
        is_flat_(graph.input().shape.size() == 2) {}

  nn::Network read() && {
    for (const Step& step : chain_of(graph_)) {
      step_ = step;
      if (!read_reshaping() && !read_activation() && !read_linear()) give_up(node());
    }
    if (graph_.output().is_half()) layers_.round_to_half();
    return std::move(layers_).finish();
  }

 private:
  [[nodiscard]] const Node& node() const { return *step_.node; }

  [[nodiscard]] bool has_operand(int position) const {
    return position < node().input_size() && !node().input(position).empty();
  }

  [[nodiscard]] Constant operand(int position) const {
    if (!has_operand(position)) throw InputError(text_of_node(node()) + " lacks an operand");
    if (!graph_.is_constant(node().input(position)))
      give_up(node(), " with an operand that is not constant");
    return graph_.constant(node().input(position));
  }

  void require_flat() const {
    if (!is_flat_) give_up(node(), " on more than two axes");
  }

  /// A value for each of a peak's, from one for all or a line of them.
  [[nodiscard]] std::vector<double> spread(Constant line) const {
    if (line.values.size() == 1) {
      line.values.resize(layers_.width(), double{line.values[0]});
      return std::move(line.values);
    }
    require_flat();
    if (line.values.size() != layers_.width() || line.shape.back() != layers_.width()) {
      throw InputError(fmt::format("{} has an operand of shape [{}] for {} values",
                                   text_of_node(node()), fmt::join(line.shape, ", "),
                                   layers_.width()));
    }
    return std::move(line.values);
  }

  template <class Map>
  [[nodiscard]] std::vector<double> spread(Constant line, Map map) const {
    std::ranges::transform(line.values, line.values.begin(), map);
    return spread(std::move(line));
  }

  /// Those that leave a peak's values in their order.
  bool read_reshaping() {
    const std::string& op = step_.operation;
    if (op == "Cast") {
      const std::int64_t type = int_attribute(node(), "to", 0);
      if (type == onnx::TensorProto::FLOAT16) layers_.round_to_half();
      return type == onnx::TensorProto::FLOAT16 || type == onnx::TensorProto::FLOAT ||
             type == onnx::TensorProto::DOUBLE;
    }
    if (op == "Flatten") return is_flat_ = int_attribute(node(), "axis", 1) == 1;
    if (op == "Reshape" && has_operand(1)) {
      is_flat_ = keeps_lines(node().input(1));
      return true;
    }
    if (op == "Dropout" && has_operand(2)) give_up(node(), " with a training mode");
    if (op == "Squeeze" || op == "Unsqueeze") is_flat_ = false;
    return op == "Identity" || op == "Dropout" || op == "Squeeze" || op == "Unsqueeze";
  }

  /// Whether a shape, constant or put together from the batch's size, is that of a line for each
  /// peak.
  [[nodiscard]] bool keeps_lines(const std::string& shape) const {
    const bool is_joined = is_made_by(graph_, shape, "Concat", 2);
    const std::string& end = is_joined ? graph_.producer(shape)->input(1) : shape;
    if (!graph_.is_constant(end)) return false;
    const std::vector<double> extents = graph_.constant(end).values;
    return extents.size() == (is_joined ? 1U : 2U) &&
           (extents.back() == -1 || extents.back() == layers_.width());
  }

  bool read_activation() {
    const std::string& op = step_.operation;
    if (op == "Relu") {
      layers_.activate(Activation::kRelu);
    } else if (op == "LeakyRelu") {
      layers_.activate(Activation::kLeakyRelu, float_attribute(node(), "alpha", 0.01F));
    } else if (op == "PRelu") {
      const std::vector<double> slopes = operand(1).values;
      if (slopes.size() != 1) give_up(node(), " with more than one slope");
      layers_.activate(Activation::kLeakyRelu, static_cast<float>(slopes[0]));
    } else if (op == "Elu") {
      layers_.activate(Activation::kElu, float_attribute(node(), "alpha", 1));
    } else if (op == "Sigmoid") {
      layers_.activate(Activation::kSigmoid);
    } else if (op == "Tanh") {
      layers_.activate(Activation::kTanh);
    } else if (op == "Swish" && float_attribute(node(), "alpha", 1) == 1) {
      layers_.activate(Activation::kSilu);
    } else if (op == "Gelu" && attribute_of(node(), "approximate").s() != "tanh") {
      layers_.activate(Activation::kGelu);
    } else if (op == "Softmax" && std::abs(int_attribute(node(), "axis", 1) % 2) == 1) {
      require_flat();
      layers_.activate(Activation::kSoftmax);
    } else {
      return false;
    }
    return true;
  }

  bool read_linear() {
    const std::string& op = step_.operation;
    const bool comes_first = node().input(0) == step_.input;
    if (op == "MatMul") {
      multiply(operand(1));
    } else if (op == "Gemm") {
      read_gemm();
    } else if (op == "Add") {
      layers_.shift(spread(operand(comes_first ? 1 : 0)));
    } else if (op == "Mul") {
      layers_.scale(spread(operand(comes_first ? 1 : 0)));
    } else if (op == "Sub" && comes_first) {
      layers_.shift(spread(operand(1), std::negate()));
    } else if (op == "Sub") {
      layers_.scale(spread({{}, {-1}}));
      layers_.shift(spread(operand(0)));
    } else if (op == "Div") {
      layers_.scale(spread(operand(1), [](double divisor) { return 1 / divisor; }));
    } else if (op == "BatchNormalization") {
      read_batch_normalization();
    } else if (op == "Scaler") {
      layers_.shift(spread(listed("offset"), std::negate()));
      layers_.scale(spread(listed("scale")));
    } else if (op == "with complement" && layers_.width() == 1) {
      layers_.multiply({{1, 2}, {-1, 1}});
      layers_.shift({1, 0});
    } else {
      return false;
    }
    return true;
  }

  [[nodiscard]] Constant listed(std::string_view attribute) const {
    const auto& values = attribute_of(node(), attribute).floats();
    return {{values.size()}, {values.begin(), values.end()}};
  }

  void multiply(Constant matrix) {
    require_flat();
    if (matrix.shape.size() > 2) give_up(node(), " with a stack of matrices");
    is_flat_ = matrix.shape.size() == 2;
    if (matrix.shape.size() == 1) matrix.shape.push_back(1);
    if (matrix.shape.size() != 2 || matrix.shape[0] != layers_.width() || matrix.shape[1] == 0) {
      throw InputError(fmt::format("{} has weights of shape [{}] for {} inputs",
                                   text_of_node(node()), fmt::join(matrix.shape, ", "),
                                   layers_.width()));
    }
    layers_.multiply(matrix);
  }

  void read_gemm() {
    if (int_attribute(node(), "transA", 0) != 0) give_up(node(), " with transA");
    const Constant matrix = operand(1);
    multiply(int_attribute(node(), "transB", 0) != 0 && matrix.shape.size() == 2
                 ? transposed(matrix)
                 : matrix);
    layers_.scale(spread({{}, {float_attribute(node(), "alpha", 1)}}));
    if (!has_operand(2)) return;
    const double beta = float_attribute(node(), "beta", 1);
    layers_.shift(spread(operand(2), [beta](double bias) { return beta * bias; }));
  }

  void read_batch_normalization() {
    if (int_attribute(node(), "training_mode", 0) != 0) give_up(node(), " in training mode");
    const double epsilon = float_attribute(node(), "epsilon", 1e-5F);
    layers_.shift(spread(operand(3), std::negate()));
    layers_.scale(
        spread(operand(4), [=](double variance) { return 1 / std::sqrt(variance + epsilon); }));
    layers_.scale(spread(operand(1)));
    layers_.shift(spread(operand(2)));
  }

  const Graph& graph_;
  LayerBuilder layers_;
  /// Whether the values have two axes: the batch, and a peak's line.
  bool is_flat_;
  Step step_{};
};

}  // namespace

nn::Network network_of(const Graph& graph) { return Reader(graph).read(); }

}  // namespace driftlock::io
