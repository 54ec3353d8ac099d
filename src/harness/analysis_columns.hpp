#pragma once

// The columns that `export --analysis` adds to a product's table. docs/analysis.md defines them.
// They use portable arithmetic, so they are the same on every machine.

#include "src/io/table.hpp"

namespace driftlock::harness {

/// `claims` has one for each cluster, of the frame's merged tracks, or is empty if there are none.
/// Like the next two, it throws InputError if the frame's conditions are not known.
void add_cluster_columns(io::Table& table, const Clusters& clusters,
                         ConstSpan<std::uint32_t> claims, const Frame& frame);
void add_track_columns(io::Table& table, const MergedTracks& tracks, const Frame& frame);
void add_track_columns(io::Table& table, const SectorTracks& tracks, const Frame& frame);

void add_particle_columns(io::Table& table, const Truth& truth, const Conditions& conditions);

}  // namespace driftlock::harness
