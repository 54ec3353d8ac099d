#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace driftlock::reco {

/// The settings and files that users give beside a frame. Each member is the command's option of
/// that name, which docs/cli.md explains, and is empty if it is not given.
struct SetupOptions {
  std::string config;
  std::vector<std::string> overrides;  ///< Each is the text of one --set.
  std::optional<int> threads;
  std::string conditions, calibration, distortion, networks;
  std::string detector, geometry;
};

}  // namespace driftlock::reco
