#include <driftlock/harness/nn/models.hpp>

#include <driftlock/io/onnx/models.hpp>

#include <algorithm>

namespace driftlock::harness {

void resolve_models(Conditions& conditions) {
  const NnSettings& settings = conditions.settings.nn;
  if (!settings.enabled) return;
  if (conditions.models == nn::Models{}) conditions.models = io::shipped_models();
  const bool wants_engine = settings.engine == NnEngine::kOnnxRuntime;
  for (std::shared_ptr<const nn::Model>& model : conditions.models) {
    if (!model || (model->engine != nullptr) == wants_engine) continue;
    nn::Model changed = *model;
    changed.engine = wants_engine ? io::make_onnx_runtime_engine(changed) : nullptr;
    model = std::make_shared<const nn::Model>(std::move(changed));
  }
  const auto classifier = nn::models_in_use(conditions.models, settings)[nn::kClassifier];
  if (nn::score_threshold(settings) != nn::score_threshold({.logits = settings.logits}) &&
      (!classifier || classifier->outputs > 1)) {
    throw InputError(
        "nn.threshold needs a classifier with one score; of several, the highest wins");
  }
}

Conditions with_built_in_engine(Conditions conditions) {
  if (std::ranges::all_of(conditions.models, [](const auto& m) { return !m || m->network; }))
    conditions.settings.nn.engine = NnEngine::kBuiltIn;
  return conditions;
}

}  // namespace driftlock::harness
