#pragma once

// Clusters along a whole helix, through any number of sectors, sides and turns.

#include <driftlock/properties/generators.hpp>

namespace driftlock::gen {

struct Flight {
  /// Where it starts, in the detector's frame.
  double x_cm = 0, y_cm = 0, z_cm = 0;
  double phi_rad = 0, q_over_pt = 1, dz_ds = 0.5;
  double path_cm = 400;  ///< In the transverse plane. It also ends at a pad plane.
  double collision_bin = 0;
  double material = 0;  ///< As `run.material`.

  double jitter_cm = 0.05;
  int missing_percent = 0;
  int displaced_percent = 0;  ///< These clusters lie 0.7 cm off, within a sector track's reach.
  int companion_percent = 0;  ///< These have another about 1.2 cm away.
  bool varied = false;        ///< Whether charges, widths and flags are random.
  int seed = 1;
  double overlap_cm =
      0;  ///< Along this much of its way at the electrode, both sides have clusters.
};

/// Unless a flight is `varied`, its charges are these for each cm of its way across a row.
inline constexpr double kTotalChargePerCm = 200;
inline constexpr double kPeakChargePerCm = 40;

/// Adds the flight's clusters in the order flown.
void add_flight(const Flight& flight, const RunSettings& run, ClusterList& list,
                const Detector& detector DRIFTLOCK_OR_ALICE);

}  // namespace driftlock::gen
