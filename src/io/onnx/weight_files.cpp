#include "src/io/onnx/weight_files.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/text.hpp"

#include <fmt/core.h>
#include <onnx/onnx_pb.h>

#include <fstream>
#include <map>

namespace driftlock::io {
namespace {

namespace fs = std::filesystem;
using google::protobuf::Message;

/// Tensors lie in initialisers, attributes, nested graphs and functions.
void find_external_tensors(Message& message, std::vector<onnx::TensorProto*>& found) {
  if (auto* const tensor = dynamic_cast<onnx::TensorProto*>(&message)) {
    if (tensor->data_location() == onnx::TensorProto::EXTERNAL) found.push_back(tensor);
    return;
  }
  const auto& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const auto* const field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated())
      find_external_tensors(*reflection.MutableMessage(&message, field), found);
    for (int i = 0; field->is_repeated() && i < reflection.FieldSize(message, field); ++i)
      find_external_tensors(*reflection.MutableRepeatedMessage(&message, field, i), found);
  }
}

bool is_inside(const fs::path& relative) {
  return !relative.empty() && relative.is_relative() && *relative.begin() != "..";
}

/// A link may also lead to the folder of the model's own target, as in a cache of downloads.
fs::path file_named(const std::string& location, const fs::path& model) {
  const std::string outside = quoted_excerpt(location) + " is not a file in the model's folder";
  if (!is_inside(fs::path(location).lexically_normal())) throw InputError(outside);
  std::error_code error;
  const fs::path folder = fs::absolute(model).parent_path();
  fs::path file = fs::canonical(folder / location, error);
  if (error) throw InputError(quoted_excerpt(location) + ": " + error.message());
  if (!fs::is_regular_file(file, error) ||
      !(is_inside(file.lexically_relative(fs::canonical(folder, error))) ||
        file.parent_path() == fs::canonical(model, error).parent_path())) {
    throw InputError(outside);
  }
  return file;
}

struct Part {
  fs::path file;
  std::uint64_t offset, length;
};

Part part_of(const onnx::TensorProto& tensor, const fs::path& model) {
  std::map<std::string, std::string> keys{{"offset", "0"}};
  for (const auto& entry : tensor.external_data()) keys[entry.key()] = entry.value();
  const fs::path file = file_named(keys["location"], model);
  const std::uint64_t size = fs::file_size(file);
  const auto offset = parse_number<std::uint64_t>(keys["offset"]).value_or(UINT64_MAX);
  const auto length = keys.contains("length")
                          ? parse_number<std::uint64_t>(keys["length"]).value_or(UINT64_MAX)
                          : size - offset;
  if (offset > size || length > size - offset)
    throw InputError("it lies beyond the end of " + quoted_excerpt(keys["location"]));
  return {file, offset, length};
}

std::string bytes_of(const Part& part) {
  std::string bytes(part.length, '\0');
  std::ifstream file(part.file, std::ios::binary);
  if (!file.seekg(static_cast<std::streamoff>(part.offset)).read(bytes.data(), std::ssize(bytes)))
    throw InputError(part.file.string() + " cannot be read");
  return bytes;
}

}  // namespace

std::string with_weights(std::string onnx, const fs::path& path) {
  onnx::ModelProto model;
  std::vector<onnx::TensorProto*> tensors;
  if (model.ParseFromString(onnx)) find_external_tensors(model, tensors);
  if (tensors.empty()) return onnx;

  std::vector<Part> parts;
  std::uint64_t total = onnx.size();
  for (const onnx::TensorProto* tensor : tensors) {
    parts.push_back(in_context("tensor " + quoted_excerpt(tensor->name()),
                               [&] { return part_of(*tensor, path); }));
    total += parts.back().length;
    if (total > kMaxModelBytes)
      throw InputError(fmt::format("with its weights it is over {} MiB", kMaxModelBytes >> 20));
  }
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    tensors[i]->set_raw_data(bytes_of(parts[i]));
    tensors[i]->clear_data_location();
    tensors[i]->clear_external_data();
  }
  return model.SerializeAsString();
}

}  // namespace driftlock::io
