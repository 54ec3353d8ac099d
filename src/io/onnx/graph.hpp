#pragma once

// A view of an ONNX graph, for io/onnx alone. Failures throw InputError.

#include <driftlock/base/errors.hpp>
#include <driftlock/core/nn/network.hpp>

#include <onnx/onnx_pb.h>

#include <map>

namespace driftlock::io {

/// The graph may be sound, but the built-in engine cannot evaluate it.
class NotFullyConnected : public InputError {
 public:
  using InputError::InputError;
};

struct Constant {
  std::vector<std::int64_t> shape;
  std::vector<double> values;
};

/// The graph's input, or the output that holds the scores.
struct Port {
  std::string name;
  /// Of its elements: float16, float32 or float64.
  int type = onnx::TensorProto::FLOAT;
  /// The batch comes first. An extent that is left open is 0.
  std::vector<std::int64_t> shape;

  [[nodiscard]] bool is_half() const { return type == onnx::TensorProto::FLOAT16; }
  /// The values of one peak; 0 if the shape does not tell.
  [[nodiscard]] std::uint32_t width() const;
};

class Graph {
 public:
  explicit Graph(const std::string& onnx);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  [[nodiscard]] const onnx::ModelProto& model() const { return model_; }
  [[nodiscard]] const Port& input() const { return input_; }
  [[nodiscard]] const Port& output() const { return output_; }

  /// Null for the input and for initialisers.
  [[nodiscard]] const onnx::NodeProto* producer(const std::string& value) const;
  /// The last node that does more to a value than cast or reshape it, if any.
  [[nodiscard]] const onnx::NodeProto* origin(const std::string& value) const;
  /// Null for any other value.
  [[nodiscard]] const onnx::TensorProto* initialiser(const std::string& value) const;
  [[nodiscard]] bool is_constant(const std::string& value) const;
  [[nodiscard]] Constant constant(const std::string& value) const;

 private:
  void find_ports();

  onnx::ModelProto model_;
  std::map<std::string, const onnx::NodeProto*> producers_;
  std::map<std::string, const onnx::TensorProto*> initialisers_;
  /// How many casts and the like lie between each constant and its tensor.
  std::map<std::string, int> constant_depth_;
  Port input_, output_;
};

/// "node 'fc1' (Gemm)", for messages.
std::string text_of_node(const onnx::NodeProto& node);

/// One with no value if the node lacks it.
const onnx::AttributeProto& attribute_of(const onnx::NodeProto& node, std::string_view name);
std::int64_t int_attribute(const onnx::NodeProto& node, std::string_view name,
                           std::int64_t otherwise);
float float_attribute(const onnx::NodeProto& node, std::string_view name, float otherwise);

Constant transposed(const Constant& matrix);

float from_half(std::uint16_t bits);
/// To the nearest.
std::uint16_t to_half(float value);

/// Throws NotFullyConnected, naming the first node in the way.
nn::Network network_of(const Graph& graph);

}  // namespace driftlock::io
