#pragma once

// What an event display needs of some sectors of a timeframe file. The file is gone through piece
// by piece, so memory is taken only for what is kept. Failures throw InputError, naming the file.

#include <driftlock/core/frame.hpp>

#include <bitset>
#include <filesystem>

namespace driftlock::io {

using Sectors = std::bitset<kSectors>;

/// Which records of a table were kept.
struct Kept {
  /// All of the file that have a place in the detector.
  std::size_t total = 0;
  /// For each kept record its index in the file, ascending.
  HostArray<std::uint32_t> index;
};

struct KeptReconstruction {
  Kept clusters, sector_tracks, tracks;
};

/// Gives the frame, which was opened from `path` and has clusters, only the sectors' clusters and
/// sector tracks, and the merged tracks that pass through them with all their clusters. Of a merged
/// track, only the state and the fitted clusters are read.
KeptReconstruction keep_reconstruction(const std::filesystem::path& path, Sectors sectors,
                                       Frame& frame);

/// The same for the particles that cross the sectors, with all their crossings. Of a particle, only
/// the charge, pT and collision time are read.
Kept keep_truth(const std::filesystem::path& path, Sectors sectors, Frame& frame);

}  // namespace driftlock::io
