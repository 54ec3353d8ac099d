#include <driftlock/io/onnx/models.hpp>

#include "src/base/files/byte_source.hpp"
#include "src/io/onnx/classes.hpp"
#include "src/io/onnx/trial.hpp"
#include "src/io/onnx/weight_files.hpp"

#include <fmt/core.h>

namespace driftlock::io {
namespace {

namespace fs = std::filesystem;

std::string bytes_of(const fs::path& path) {
  std::string bytes;
  for (ByteSource source(path, kMaxModelBytes); source.append_to(bytes);) {
  }
  return bytes;
}

nn::Network checked_network(const Graph& graph) {
  const std::optional<Classes> classes = classes_of(graph);
  nn::Network network = network_of(graph);
  const std::uint32_t computed = network.layers.back().outputs;
  // scikit-learn's regressors declare one column, however many they have.
  if (const std::uint32_t declared = graph.output().width(); declared > 1 && declared != computed)
    throw InputError(fmt::format("it declares {} outputs, but computes {}", declared, computed));
  if (classes) sort_scores(network, *classes);
  return network;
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
    try {
      model.outputs = model.network.emplace(checked_network(graph)).layers.back().outputs;
      model.gives_probability =
          model.outputs == 1 && are_probabilities(trial_outputs(*model.network));
    } catch (const NotFullyConnected& error) {
      model.obstacle = fmt::format("{}; nn.engine=onnxRuntime runs any model", error.what());
      model.outputs = graph.output().width();
    } catch (const ForeignClasses& error) {
      model.obstacle = error.what();
    }
  });
  return model;
}

nn::Model with_onnx_runtime(nn::Model model) {
  const std::shared_ptr<const TriedEngine> engine = make_onnx_runtime_engine(model);
  model.engine = engine;
  model.outputs = engine->outputs;
  model.gives_probability = engine->gives_probability;
  return model;
}

nn::Model read_model(const fs::path& path) {
  return parse_model(path.string(),
                     in_context(path.string(), [&] { return with_weights(bytes_of(path), path); }));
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
