#include "src/io/onnx/classes.hpp"

#include <driftlock/core/nn/peaks.hpp>
#include "src/base/text.hpp"
#include "src/io/onnx/trial.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace driftlock::io {
namespace {

using Names = std::vector<std::string>;

template <class Numbers>
Names names_of(const Numbers& numbers) {
  Names names;
  for (const auto number : numbers) names.push_back(fmt::format("{}", number));
  return names;
}

/// Of a `ZipMap`, or of a whole classifier in one node.
Names listed_by(const onnx::NodeProto& node) {
  for (const onnx::AttributeProto& list : node.attribute()) {
    if (!list.name().starts_with("classlabels_")) continue;
    if (list.ints_size() > 0) return names_of(list.ints());
    if (list.strings_size() > 0) return {list.strings().begin(), list.strings().end()};
  }
  return {};
}

bool is_lookup(const Graph& graph, const onnx::NodeProto& node) {
  return (node.op_type() == "ArrayFeatureExtractor" || node.op_type() == "Gather") &&
         node.input_size() == 2 && graph.is_constant(node.input(0));
}

Names table_of(const Graph& graph, const std::string& value) {
  const onnx::TensorProto* tensor = graph.initialiser(value);
  if (tensor != nullptr && tensor->data_type() == onnx::TensorProto::STRING)
    return {tensor->string_data().begin(), tensor->string_data().end()};
  return names_of(graph.constant(value).values);
}

std::vector<std::uint32_t> labels_named(const Names& names) {
  std::vector<std::uint32_t> labels;
  for (const std::string& name : names) {
    const std::optional<std::uint32_t> label = parse_number<std::uint32_t>(name);
    if (!label || *label > nn::kTwoClusters) {
      throw ForeignClasses(
          fmt::format("it has the class {}; train it on the classes 0 (no cluster), 1 (one "
                      "cluster) and 2 (two clusters)",
                      quoted_excerpt(name)));
    }
    if (std::ranges::count(labels, *label) > 0)
      throw ForeignClasses(fmt::format("it has the class {} twice", *label));
    labels.push_back(*label);
  }
  return labels;
}

}  // namespace

std::uint32_t Classes::width() const { return std::max(std::ranges::max(labels), 1U) + 1; }

std::optional<Classes> classes_of(const Graph& graph) {
  Classes classes;
  Names names;
  for (const onnx::ValueInfoProto& output : graph.model().graph().output()) {
    const onnx::NodeProto* node = graph.origin(output.name());
    if (node == nullptr || output.name() == graph.output().name) continue;
    const bool looks_up = is_lookup(graph, *node);
    Names own = looks_up ? table_of(graph, node->input(0)) : listed_by(*node);
    if (own.empty()) continue;
    names = std::move(own);
    if (node->op_type() == "ZipMap") continue;
    classes.decision = output.name();
    const onnx::NodeProto* choice = looks_up ? graph.origin(node->input(1)) : nullptr;
    classes.highest_wins = choice != nullptr && choice->op_type() == "ArgMax" &&
                           choice->input_size() == 1 &&
                           graph.origin(choice->input(0)) == graph.origin(graph.output().name);
  }
  if (names.empty()) return std::nullopt;
  classes.labels = labels_named(names);
  return classes;
}

void sort_scores(nn::Network& network, const Classes& classes) {
  const std::uint32_t scores = network.layers.back().outputs;
  if (!classes.highest_wins || scores != classes.labels.size())
    throw NotFullyConnected("the built-in engine cannot tell how the model chooses its class");
  const std::uint32_t width = classes.width();
  if (scores == width && std::ranges::is_sorted(classes.labels)) return;
  nn::Layer layer{scores, width, HostArray<float>(std::size_t{scores} * width, 0),
                  HostArray<float>(width, 0)};
  for (std::size_t i = 0; i < scores; ++i) layer.weights[i * width + classes.labels[i]] = 1;
  if (scores < width && !are_probabilities(trial_outputs(network))) {
    throw NotFullyConnected(
        "the built-in engine needs probabilities from a model that lacks one of the classes");
  }
  network.layers.push_back(std::move(layer));
}

}  // namespace driftlock::io
