#pragma once

#include <driftlock/harness/scene.hpp>

#include <nlohmann/json.hpp>

namespace driftlock::harness {

/// The event display, which is given each kind of layer in turn.
class ScenePage {
 public:
  /// The input and the selection, as the reader knows them.
  struct Captions {
    std::string input, sectors, time;
  };

  ScenePage(const Frame& frame, const Selection& selection, const Captions& captions);

  /// Returns the layer's figures.
  nlohmann::ordered_json add(LayerKind kind, const Layer& layer, const std::string& account,
                             bool reconstructed = false);
  void leave_out(LayerKind kind, const std::string& account);
  [[nodiscard]] std::string text() const;

 private:
  nlohmann::ordered_json data_;
};

/// How much of a layer is shown. `limit` names the option behind `Selection::max_spots`.
std::string account_of(const Layer& layer, const char* limit);

}  // namespace driftlock::harness
