#include <driftlock/io/onnx/models.hpp>

#include <driftlock/core/text.hpp>
#include <driftlock/io/byte_source.hpp>
#include <driftlock/io/onnx/graph.hpp>

#include <fmt/core.h>

namespace driftlock::io {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kMaxModelBytes = std::uint64_t{256} << 20;

std::string bytes_of(const fs::path& path) {
  std::string bytes;
  for (ByteSource source(path, kMaxModelBytes); source.append_to(bytes);) {
  }
  return bytes;
}

/// The files beside a model that hold its weights.
class WeightFiles {
 public:
  explicit WeightFiles(fs::path folder) : folder_(std::move(folder)) {}

  std::string bytes_of(const onnx::TensorProto& tensor) {
    std::map<std::string, std::string> keys{{"offset", "0"}};
    for (const auto& entry : tensor.external_data()) keys[entry.key()] = entry.value();
    const std::string& file = content_of(keys["location"]);
    const auto offset = parse_number<std::size_t>(keys["offset"]).value_or(SIZE_MAX);
    const auto length = keys.contains("length")
                            ? parse_number<std::size_t>(keys["length"]).value_or(SIZE_MAX)
                            : file.size() - offset;
    if (offset > file.size() || length > file.size() - offset)
      throw InputError(
          fmt::format("it lies beyond the end of {}", quoted_excerpt(keys["location"])));
    total_ += length;
    if (total_ > kMaxModelBytes)
      throw InputError(fmt::format("the weights exceed {} bytes", kMaxModelBytes));
    return file.substr(offset, length);
  }

 private:
  const std::string& content_of(const std::string& location) {
    const fs::path path = fs::path(location).lexically_normal();
    if (path.empty() || path.is_absolute() || *path.begin() == "..") {
      throw InputError(
          fmt::format("{} is not a file in the model's folder", quoted_excerpt(location)));
    }
    if (!files_.contains(path))
      files_[path] =
          in_context(quoted_excerpt(location), [&] { return io::bytes_of(folder_ / path); });
    return files_[path];
  }

  fs::path folder_;
  std::map<fs::path, std::string> files_;
  std::uint64_t total_ = 0;
};

std::string with_weights(std::string onnx, const fs::path& folder) {
  onnx::ModelProto model;
  if (!model.ParseFromString(onnx)) return onnx;
  WeightFiles files(folder);
  bool changed = false;
  for (onnx::TensorProto& tensor : *model.mutable_graph()->mutable_initializer()) {
    if (tensor.data_location() != onnx::TensorProto::EXTERNAL) continue;
    tensor.set_raw_data(in_context("tensor " + quoted_excerpt(tensor.name()),
                                   [&] { return files.bytes_of(tensor); }));
    tensor.clear_data_location();
    tensor.clear_external_data();
    changed = true;
  }
  return changed ? model.SerializeAsString() : std::move(onnx);
}

}  // namespace

nn::Model parse_model(std::string name, std::string onnx) {
  nn::Model model{std::move(name), std::move(onnx)};
  in_context(model.name, [&] {
    const Graph graph(model.onnx);
    model.inputs = graph.input().width();
    for (const auto& entry : graph.model().metadata_props()) {
      if (entry.key() == "driftlock.settings") model.trained_with = entry.value();
      if (entry.key() == "driftlock.role") model.trained_as = entry.value();
    }
    const onnx::NodeProto* last = graph.last_operation();
    model.ends_in_sigmoid = last != nullptr && last->op_type() == "Sigmoid";
    try {
      model.outputs = model.network.emplace(network_of(graph)).layers.back().outputs;
      // scikit-learn's regressors declare one column, however many they have.
      if (const std::uint32_t declared = graph.output().width();
          declared > 1 && declared != model.outputs)
        throw InputError(
            fmt::format("it declares {} outputs, but computes {}", declared, model.outputs));
    } catch (const NotFullyConnected& error) {
      model.obstacle = error.what();
      model.outputs = graph.output().width();
      if (model.outputs == 0)
        throw InputError(model.obstacle + ", and the output is not a tensor of fixed width");
    }
  });
  return model;
}

nn::Model read_model(const fs::path& path) {
  return parse_model(path.string(), in_context(path.string(), [&] {
                       return with_weights(bytes_of(path), path.parent_path());
                     }));
}

nn::Models read_models(const fs::path& folder) {
  nn::Models models;
  for (std::size_t role = 0; role < models.size(); ++role) {
    const fs::path path = folder / fmt::format("{}.onnx", nn::kRoleNames[role]);
    std::error_code missing;
    if (fs::exists(fs::symlink_status(path, missing)))
      models[role] = std::make_shared<const nn::Model>(read_model(path));
  }
  if (models == nn::Models{}) {
    throw InputError(folder.string() +
                     ": expected a folder with classifier.onnx, single.onnx or pair.onnx");
  }
  return models;
}

}  // namespace driftlock::io
