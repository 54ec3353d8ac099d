#include "src/io/onnx/graph.hpp"

#include "src/base/text.hpp"
#include "src/core/nn/activation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace driftlock::io {
namespace {

using Tensor = onnx::TensorProto;

constexpr std::int64_t kMaxElements = std::int64_t{1} << 28;
/// No window is larger.
constexpr std::uint32_t kMaxInputs = 49 * 49 * 49 + 3;
constexpr int kMaxConstantDepth = 16;

template <class Iterator>
std::int64_t product_of(Iterator first, Iterator last) {
  std::int64_t product = 1;
  for (; first != last; ++first) {
    if (*first < 0 || *first > kMaxElements || product * *first > kMaxElements) {
      throw InputError(fmt::format("a shape is negative, or has over {} elements", kMaxElements));
    }
    product *= *first;
  }
  return product;
}

/// A tensor holds its elements either as bytes or in a field for their type.
template <class Element, class Field>
std::vector<double> elements_of(const Tensor& tensor, const Field& field) {
  if (!tensor.has_raw_data()) return {field.begin(), field.end()};
  if (tensor.raw_data().size() % sizeof(Element) != 0)
    throw InputError("its bytes end inside an element");
  std::vector<Element> elements(tensor.raw_data().size() / sizeof(Element));
  std::ranges::copy(tensor.raw_data(), reinterpret_cast<char*>(elements.data()));
  return {elements.begin(), elements.end()};
}

std::vector<double> values_of(const Tensor& tensor) {
  switch (tensor.data_type()) {
    case Tensor::FLOAT: return elements_of<float>(tensor, tensor.float_data());
    case Tensor::DOUBLE: return elements_of<double>(tensor, tensor.double_data());
    case Tensor::INT32: return elements_of<std::int32_t>(tensor, tensor.int32_data());
    case Tensor::INT64: return elements_of<std::int64_t>(tensor, tensor.int64_data());
    case Tensor::FLOAT16: {
      std::vector<double> values = elements_of<std::uint16_t>(tensor, tensor.int32_data());
      for (double& value : values) value = from_half(static_cast<std::int32_t>(value));
      return values;
    }
    default:
      throw NotFullyConnected(
          fmt::format("the built-in engine cannot read tensor {}, of ONNX type {}",
                      quoted_excerpt(tensor.name()), tensor.data_type()));
  }
}

Constant constant_of(const Tensor& tensor) {
  const std::string name = "tensor " + quoted_excerpt(tensor.name());
  if (tensor.data_location() == Tensor::EXTERNAL) throw InputError(name + " lies in another file");
  Constant constant{{tensor.dims().begin(), tensor.dims().end()}, values_of(tensor)};
  if (std::ssize(constant.values) != product_of(constant.shape.begin(), constant.shape.end())) {
    throw InputError(fmt::format("{} has {} values, but the shape [{}]", name,
                                 constant.values.size(), fmt::join(constant.shape, ", ")));
  }
  return constant;
}

Constant constant_of(const onnx::AttributeProto& value) {
  if (value.has_t()) return constant_of(value.t());
  if (value.has_i()) return {{}, {static_cast<double>(value.i())}};
  if (value.has_f()) return {{}, {value.f()}};
  if (value.ints_size() > 0)
    return {{value.ints_size()}, {value.ints().begin(), value.ints().end()}};
  return {{value.floats_size()}, {value.floats().begin(), value.floats().end()}};
}

bool holds_floats(const onnx::ValueInfoProto& value) {
  const int type = value.type().tensor_type().elem_type();
  return type == Tensor::FLOAT || type == Tensor::FLOAT16 || type == Tensor::DOUBLE;
}

Port port_of(const onnx::ValueInfoProto& value) {
  const auto& type = value.type().tensor_type();
  Port port{value.name(), type.elem_type()};
  for (const auto& extent : type.shape().dim())
    port.shape.push_back(std::max<std::int64_t>(extent.dim_value(), 0));
  return port;
}

}  // namespace

std::uint32_t Port::width() const {
  return shape.empty() ? 0 : product_of(shape.begin() + 1, shape.end());
}

Graph::Graph(const std::string& onnx) {
  if (!model_.ParseFromString(onnx) || !model_.has_graph() || model_.opset_import().empty())
    throw InputError("it is not an ONNX model, or it is damaged or cut short");
  for (const Tensor& tensor : model_.graph().initializer()) {
    initialisers_[tensor.name()] = &tensor;
    constant_depth_[tensor.name()] = 0;
  }
  for (const onnx::NodeProto& node : model_.graph().node()) {
    for (const std::string& value : node.output()) {
      if (value.empty()) continue;
      if (initialisers_.contains(value) || !producers_.emplace(value, &node).second)
        throw InputError(fmt::format("{} is defined twice", quoted_excerpt(value)));
    }
    const std::string& op = node.op_type();
    if (node.output().empty()) continue;
    if (op == "Constant" && node.attribute_size() == 1) constant_depth_[node.output(0)] = 0;
    if ((op == "Identity" || op == "Cast" || op == "Transpose") && node.input_size() == 1 &&
        is_constant(node.input(0)) && constant_depth_[node.input(0)] < kMaxConstantDepth) {
      constant_depth_[node.output(0)] = constant_depth_[node.input(0)] + 1;
    }
  }
  find_ports();
}

void Graph::find_ports() {
  std::vector<const onnx::ValueInfoProto*> inputs;
  for (const onnx::ValueInfoProto& value : model_.graph().input()) {
    if (!initialisers_.contains(value.name())) inputs.push_back(&value);
  }
  if (inputs.size() != 1)
    throw InputError(fmt::format("it has {} inputs; expected one", inputs.size()));
  input_ = port_of(*inputs[0]);
  if (!holds_floats(*inputs[0]) || input_.shape.size() < 2 || input_.width() == 0) {
    throw InputError(fmt::format(
        "its input {} must be of floating-point numbers, with a batch axis and then fixed extents",
        quoted_excerpt(input_.name)));
  }
  if (input_.width() > kMaxInputs) {
    throw InputError(fmt::format("it takes {} values, but no window has more than {}",
                                 input_.width(), kMaxInputs));
  }

  // scikit-learn's classifiers give a label, and then their scores, by default as maps.
  std::vector<Port> outputs;
  for (const onnx::ValueInfoProto& value : model_.graph().output()) {
    const onnx::NodeProto* node = producer(value.name());
    if (holds_floats(value)) outputs.push_back(port_of(value));
    if (node != nullptr && node->op_type() == "ZipMap" && node->input_size() == 1)
      outputs.push_back({node->input(0)});
  }
  if (outputs.size() != 1) {
    throw InputError(
        fmt::format("it has {} outputs of floating-point numbers; expected one", outputs.size()));
  }
  output_ = outputs[0];
}

const onnx::NodeProto* Graph::producer(const std::string& value) const {
  const auto found = producers_.find(value);
  return found != producers_.end() ? found->second : nullptr;
}

const onnx::TensorProto* Graph::initialiser(const std::string& value) const {
  const auto found = initialisers_.find(value);
  return found != initialisers_.end() ? found->second : nullptr;
}

bool Graph::is_constant(const std::string& value) const { return constant_depth_.contains(value); }

Constant Graph::constant(const std::string& value) const {
  const onnx::NodeProto* node = producer(value);
  if (node == nullptr) return constant_of(*initialisers_.at(value));
  if (node->op_type() == "Constant") return constant_of(node->attribute(0));
  Constant result = constant(node->input(0));
  if (node->op_type() == "Transpose") {
    const auto& order = attribute_of(*node, "perm").ints();
    if (result.shape.size() != 2)
      throw NotFullyConnected(text_of_node(*node) + " transposes something other than a matrix");
    return order.empty() || order[0] == 1 ? transposed(result) : result;
  }
  const std::int64_t type = int_attribute(*node, "to", Tensor::DOUBLE);
  for (double& each : result.values) {
    if (type == Tensor::FLOAT16) {
      each = formulas::rounded_to_half(static_cast<float>(each));
    } else if (type == Tensor::INT32 || type == Tensor::INT64) {
      each = std::trunc(each);
    } else if (type != Tensor::FLOAT && type != Tensor::DOUBLE) {
      throw NotFullyConnected(text_of_node(*node) +
                              " casts to a type that the built-in engine lacks");
    }
  }
  return result;
}

const onnx::NodeProto* Graph::origin(const std::string& value) const {
  constexpr std::array kPassive{"Cast", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"};
  const onnx::NodeProto* node = producer(value);
  for (int left = model_.graph().node_size(); node != nullptr && left > 0; --left) {
    if (node->input().empty() || std::ranges::count(kPassive, node->op_type()) == 0) return node;
    node = producer(node->input(0));
  }
  return nullptr;
}

std::string text_of_node(const onnx::NodeProto& node) {
  const std::string& name =
      node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name();
  return fmt::format("operator {} (node {})", quoted_excerpt(node.op_type()), quoted_excerpt(name));
}

const onnx::AttributeProto& attribute_of(const onnx::NodeProto& node, std::string_view name) {
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.name() == name) return attribute;
  }
  return onnx::AttributeProto::default_instance();
}

std::int64_t int_attribute(const onnx::NodeProto& node, std::string_view name,
                           std::int64_t otherwise) {
  const onnx::AttributeProto& attribute = attribute_of(node, name);
  return attribute.has_name() ? attribute.i() : otherwise;
}

float float_attribute(const onnx::NodeProto& node, std::string_view name, float otherwise) {
  const onnx::AttributeProto& attribute = attribute_of(node, name);
  return attribute.has_name() ? attribute.f() : otherwise;
}

Constant transposed(const Constant& matrix) {
  Constant result{{matrix.shape[1], matrix.shape[0]}, matrix.values};
  for (std::int64_t i = 0; i < matrix.shape[0]; ++i) {
    for (std::int64_t j = 0; j < matrix.shape[1]; ++j)
      result.values[j * matrix.shape[0] + i] = matrix.values[i * matrix.shape[1] + j];
  }
  return result;
}

// Binary16's exponents lie 112 below binary32's, its subnormal numbers included.

float from_half(std::uint16_t bits) {
  const std::uint32_t size = (bits & 0x7FFFU) << 13;
  const float value = size >= 0x7C00U << 13 ? std::bit_cast<float>(size | 0x7F800000)
                                            : std::bit_cast<float>(size) * 0x1p112F;
  return (bits & 0x8000) != 0 ? -value : value;
}

std::uint16_t to_half(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(formulas::rounded_to_half(value) * 0x1p-112F);
  return (bits >> 16 & 0x8000) | (bits >> 13 & 0x7FFF);
}

}  // namespace driftlock::io
