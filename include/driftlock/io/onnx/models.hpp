#pragma once

// The neural cluster finder's models as ONNX. docs/neural.md lists what they may hold. Failures
// throw InputError, naming the model.

#include <driftlock/core/nn/network.hpp>

#include <filesystem>

namespace driftlock::io {

/// A sound model that the built-in engine cannot evaluate is no error: it has an `obstacle`, and
/// no `network`. Its `outputs` are then only what it declares, until `with_onnx_runtime` tries it.
nn::Model parse_model(std::string name, std::string onnx);

/// Weights that lie in files beside it become part of the model's bytes.
nn::Model read_model(const std::filesystem::path& path);

/// Those of classifier.onnx, single.onnx and pair.onnx that the folder has.
nn::Models read_models(const std::filesystem::path& folder);

/// The networks of fixtures/networks, which are part of the library.
const nn::Models& shipped_models();

/// An engine that has been tried on some windows, which tells what a graph may not declare.
struct TriedEngine : nn::Engine {
  std::uint32_t outputs = 0;
  /// Whether the model has one score, which stays within 0 and 1.
  bool gives_probability = false;
};

/// ONNX Runtime's evaluation of a model, on the calling thread. A peak's outputs do not depend on
/// the other peaks of its batch. Throws BackendUnavailable if that library is not found.
std::shared_ptr<const TriedEngine> make_onnx_runtime_engine(const nn::Model& model);

/// The model with that engine, and with what the trial has shown.
nn::Model with_onnx_runtime(nn::Model model);

}  // namespace driftlock::io
