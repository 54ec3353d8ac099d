// Checks that the models fit the settings, before a back end runs the steps of docs/neural.md.

#include <driftlock/core/nn/network.hpp>

#include <driftlock/base/errors.hpp>
#include <driftlock/core/nn/peaks.hpp>
#include <driftlock/core/settings_text.hpp>
#include "src/base/portable_math.hpp"
#include "src/base/text.hpp"

#include <fmt/core.h>

namespace driftlock::nn {
namespace {

void check_window(const Model& model, const NnSettings& settings) {
  Settings trained{.nn = settings};
  in_context("the settings that it records", [&] { apply_overrides(trained, model.trained_with); });
  if (const std::string other = overrides_between({.nn = settings}, {.nn = trained.nn});
      !other.empty()) {
    throw InputError(fmt::format("it was trained with other settings; it needs '{}'", other));
  }
  const Window window(settings);
  if (model.inputs == window.size()) return;
  throw InputError(fmt::format(
      "it takes {} values, but nn.halfRows, nn.halfPads, nn.halfBins and nn.indexData give "
      "{} x {} x {} + {} = {}",
      model.inputs, window.rows, window.pads, window.bins, window.size() - window.cells(),
      window.size()));
}

void check(const Model& model, Role role, const NnSettings& settings) {
  if (!model.network && !model.engine) throw InputError(model.obstacle);
  if (!model.trained_as.empty() && model.trained_as != kRoleNames[role])
    throw InputError("it was trained for the role " + quoted_excerpt(model.trained_as));
  check_window(model, settings);
  const std::uint32_t least = role == kClassifier ? 1 : role * kEstimateFields;
  if (model.outputs < least) {
    throw InputError(
        fmt::format("it gives {} values, but needs at least {} in its role", model.outputs, least));
  }
  if (role == kSingleRegressor && model.outputs == kPairRegressor * kEstimateFields)
    throw InputError(fmt::format("it gives {} values, as pair.onnx does", model.outputs));
  if (role == kClassifier && model.outputs == 1 && settings.logits && model.gives_probability) {
    throw InputError(
        "its score stays within 0 and 1, as a probability does, so it needs nn.logits=false");
  }
}

}  // namespace

Models models_in_use(const Models& models, const NnSettings& settings) {
  Models used;
  const auto use = [&](Role role, const char* alternative) {
    if (!models[role]) {
      throw InputError(fmt::format("the networks lack {}.onnx; without it, set {}",
                                   kRoleNames[role], alternative));
    }
    in_context(models[role]->name, [&] { check(*models[role], role, settings); });
    used[role] = models[role];
  };
  if (settings.classify) use(kClassifier, "nn.classify=false");
  if (settings.classical_estimate) return used;
  use(kSingleRegressor, "nn.classicalEstimate=true");
  if (settings.pairs && models[kPairRegressor] && settings.classify &&
      models[kClassifier]->outputs > kTwoClusters) {
    use(kPairRegressor, "nn.pairs=false");
  }
  return used;
}

float score_threshold(const NnSettings& settings) {
  if (!settings.logits) return settings.threshold;
  const double threshold = settings.threshold;
  if (threshold <= 0 || threshold >= 1) {
    throw InputError(fmt::format(
        "nn.threshold is {}, but with nn.logits it must lie between 0 and 1", settings.threshold));
  }
  return static_cast<float>(portable::log(threshold / (1 - threshold)));
}

}  // namespace driftlock::nn
