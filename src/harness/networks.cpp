#include "src/harness/networks.hpp"

#include <driftlock/base/errors.hpp>
#include <driftlock/core/nn/peaks.hpp>
#include <driftlock/io/onnx/models.hpp>

#include <algorithm>

namespace driftlock::harness {
namespace {

void check_pair(const nn::Model& classifier, const nn::Model* pair) {
  const bool finds_pairs = classifier.outputs > nn::kTwoClusters;
  if (finds_pairs && pair == nullptr) {
    throw InputError(classifier.name +
                     " finds pairs of clusters, but the networks lack pair.onnx; without it, set "
                     "nn.pairs=false");
  }
  if (!finds_pairs && pair != nullptr) {
    throw InputError(pair->name + " would have no effect, as " + classifier.name +
                     " has no class for pairs; remove it, or set nn.pairs=false");
  }
}

}  // namespace

void resolve_models(Conditions& conditions) {
  const NnSettings& settings = conditions.settings.nn;
  if (!settings.enabled) return;
  if (conditions.models == nn::Models{}) conditions.models = io::shipped_models();
  const bool wants_engine = settings.engine == NnEngine::kOnnxRuntime;
  for (std::shared_ptr<const nn::Model>& model : conditions.models) {
    if (!model || (model->engine != nullptr) == wants_engine) continue;
    nn::Model changed = *model;
    changed.engine = nullptr;
    if (wants_engine) changed = io::with_onnx_runtime(std::move(changed));
    model = std::make_shared<const nn::Model>(std::move(changed));
  }
  const auto classifier = nn::models_in_use(conditions.models, settings)[nn::kClassifier];
  if (nn::score_threshold(settings) != nn::score_threshold({.logits = settings.logits}) &&
      (!classifier || classifier->outputs > 1)) {
    throw InputError(
        "nn.threshold needs a classifier with one score; of several, the highest wins");
  }
  if (classifier && settings.pairs && !settings.classical_estimate)
    check_pair(*classifier, conditions.models[nn::kPairRegressor].get());
}

Conditions with_built_in_engine(Conditions conditions) {
  if (std::ranges::all_of(conditions.models, [](const auto& m) { return !m || m->network; }))
    conditions.settings.nn.engine = NnEngine::kBuiltIn;
  return conditions;
}

}  // namespace driftlock::harness
