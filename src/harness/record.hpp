#pragma once

// Keeps a frame's provenance true as stages run whose results will be stored.

#include <driftlock/core/frame.hpp>

namespace driftlock::harness {

/// Throws InputError if clustering would use the shipped networks in place of the other ones that
/// the frame names but does not hold.
void require_own_networks(const Conditions& conditions);

/// After the stage has run.
void record_stage(Stage stage, Conditions& conditions);

/// For a frame whose clusters are new, so that no decompression has shifted them.
void forget_earlier_decompression(Conditions& conditions);

/// Makes the decompressed clusters the frame's clusters, which then carry the stream's losses.
void adopt_decompressed_clusters(Frame& frame);

/// After compression has kept `kept` of the clusters of `input`. It fetches those only if some may
/// have been dropped.
void record_compression(const Frame& input, std::size_t kept, Conditions& conditions);

}  // namespace driftlock::harness
