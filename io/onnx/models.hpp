#pragma once

// The neural cluster finder's models as ONNX. docs/neural.md lists what they may hold. Failures
// throw InputError, naming the model.

#include <driftlock/core/nn/network.hpp>

#include <filesystem>

namespace driftlock::io {

/// A sound model that is not fully connected is no error: it has an `obstacle` and no `network`.
nn::Model parse_model(std::string name, std::string onnx);

/// Weights that lie in files beside it become part of the model's bytes.
nn::Model read_model(const std::filesystem::path& path);

/// Those of classifier.onnx, single.onnx and pair.onnx that the folder has.
nn::Models read_models(const std::filesystem::path& folder);

/// The networks of fixtures/networks, which are part of the library.
const nn::Models& shipped_models();

/// ONNX Runtime's evaluation of a model, on the calling thread. Throws BackendUnavailable if that
/// library is not found.
std::shared_ptr<const nn::Engine> make_onnx_runtime_engine(const nn::Model& model);

}  // namespace driftlock::io
