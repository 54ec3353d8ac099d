#pragma once

#include <onnx/onnx_pb.h>

#include <vector>

namespace driftlock::test {

/// Writes a model as a chain of nodes, each of which takes the one before it and constants.
class OnnxBuilder {
 public:
  explicit OnnxBuilder(std::int64_t inputs) {
    model_.set_ir_version(8);
    model_.add_opset_import()->set_version(17);
    model_.mutable_graph()->set_name("test");
    describe(*model_.mutable_graph()->add_input(), inputs);
  }

  /// Returns its name.
  std::string constant(const std::vector<std::int64_t>& shape, const std::vector<float>& values) {
    onnx::TensorProto& tensor = *model_.mutable_graph()->add_initializer();
    tensor.set_name("c" + std::to_string(model_.graph().initializer_size()));
    tensor.set_data_type(onnx::TensorProto::FLOAT);
    tensor.mutable_dims()->Add(shape.begin(), shape.end());
    tensor.mutable_float_data()->Add(values.begin(), values.end());
    return tensor.name();
  }

  OnnxBuilder& add(const std::string& operation, const std::vector<std::string>& operands = {}) {
    onnx::NodeProto& node = *model_.mutable_graph()->add_node();
    node.set_op_type(operation);
    node.add_input(last_);
    for (const std::string& operand : operands) node.add_input(operand);
    node.add_output(last_ = "v" + std::to_string(model_.graph().node_size()));
    return *this;
  }

  /// Of the last node.
  OnnxBuilder& attribute(const std::string& name, std::int64_t value) {
    onnx::AttributeProto& added =
        *model_.mutable_graph()->mutable_node()->rbegin()->add_attribute();
    added.set_name(name);
    added.set_type(onnx::AttributeProto::INT);
    added.set_i(value);
    return *this;
  }

  [[nodiscard]] onnx::ModelProto finish(std::int64_t outputs) const {
    onnx::ModelProto model = model_;
    describe(*model.mutable_graph()->add_output(), outputs);
    return model;
  }

 private:
  void describe(onnx::ValueInfoProto& value, std::int64_t width) const {
    value.set_name(last_);
    auto& type = *value.mutable_type()->mutable_tensor_type();
    type.set_elem_type(onnx::TensorProto::FLOAT);
    type.mutable_shape()->add_dim()->set_dim_param("peaks");
    type.mutable_shape()->add_dim()->set_dim_value(width);
  }

  onnx::ModelProto model_;
  std::string last_ = "windows";
};

}  // namespace driftlock::test
