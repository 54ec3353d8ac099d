#pragma once

// The helix that a track's fit should find. For a looper's later leg that is not the helix on which
// the particle entered the gas, since it has turned round, scattered and lost energy since.

#include <driftlock/core/merged_tracks.hpp>
#include <driftlock/core/stage_settings.hpp>
#include <driftlock/core/truth.hpp>

namespace driftlock::harness {

/// Like a track, it is described as if the particle flew outward.
struct TrueLeg {
  Kinematics start;
  std::int32_t charge;
  float collision_time_bin;
};

class TrueLegs {
 public:
  TrueLegs(const Truth& truth, const RunSettings& run, const Detector& detector);

  /// The leg of the particle that passes closest to the track's stored position.
  [[nodiscard]] TrueLeg under(const MergedTrack& track, std::uint32_t particle) const;

 private:
  const Truth& truth_;
  RunSettings run_;
  Detector detector_;
  std::vector<bool> is_later_leg_;
  /// Each particle's crossings, as positions in the truth.
  std::vector<std::pair<std::size_t, std::size_t>> crossings_of_;
};

}  // namespace driftlock::harness
