#pragma once

// Keeps a frame's provenance true as stages run whose results will be stored.

#include <driftlock/core/frame.hpp>

namespace driftlock::harness {

/// Throws InputError if clustering would use the shipped networks in place of the other ones that
/// the frame names but does not hold.
void require_own_networks(const Conditions& conditions);

/// After the stage has run on the frame. The decompressed clusters count as the frame's clusters.
void record_stage(Stage stage, Frame& frame);

/// After compression has kept `kept` of so many clusters.
void record_compression(Conditions& conditions, std::size_t clusters, std::size_t kept);

}  // namespace driftlock::harness
