#include <driftlock/io/onnx/models.hpp>

namespace driftlock::io {
namespace {

std::shared_ptr<const nn::Model> shipped(const std::string& name, std::string_view onnx) {
  nn::Model model = parse_model("the shipped " + name, std::string(onnx));
  model.is_shipped = true;
  return std::make_shared<const nn::Model>(std::move(model));
}

}  // namespace

const nn::Models& shipped_models() {
  static const std::array<std::string_view, nn::kRoleNames.size()> files{{
#include "shipped_networks.inc"
  }};
  static const nn::Models models{shipped("classifier", files[nn::kClassifier]),
                                 shipped("single-cluster regressor", files[nn::kSingleRegressor]),
                                 shipped("two-cluster regressor", files[nn::kPairRegressor])};
  return models;
}

}  // namespace driftlock::io
