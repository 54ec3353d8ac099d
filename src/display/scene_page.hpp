#pragma once

#include "src/display/scene.hpp"

#include <nlohmann/json.hpp>

namespace driftlock::display {

/// The event display, which is given each kind of layer in turn.
class ScenePage {
 public:
  /// The input and the selection, as the reader knows them.
  struct Captions {
    std::string input, sectors, time;
  };

  ScenePage(const Frame& frame, const Selection& selection, const Captions& captions);

  /// Returns the layer's figures.
  nlohmann::ordered_json add(reco::Layer kind, const LayerData& layer, const std::string& account,
                             bool reconstructed = false);
  void leave_out(reco::Layer kind, const std::string& account);
  [[nodiscard]] std::string text() const;

 private:
  nlohmann::ordered_json data_;
};

/// How much of a layer is shown. `limit` names the option behind `Selection::max_spots`.
std::string account_of(const LayerData& layer, const char* limit);

}  // namespace driftlock::display
