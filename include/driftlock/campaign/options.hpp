#pragma once

#include <driftlock/reco/setup_options.hpp>

namespace driftlock::campaign {

/// Which frames to simulate. Each member is the command's option of that name.
struct SimulationOptions : reco::SetupOptions {
  std::string preset;
  std::optional<int> tracks, orbits;
  std::optional<std::uint64_t> seed;
  /// With these, the work is a campaign of many frames, as docs/campaigns.md describes.
  std::optional<int> frames;
  std::string shard;
  std::string folder;  ///< Where a campaign keeps its records. The command takes it from -o.
};

}  // namespace driftlock::campaign
