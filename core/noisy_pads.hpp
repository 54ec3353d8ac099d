#pragma once

// The noisy-pad check on the host. The reference masks pads by it, and the harness tells by it
// which pads a frame's clusters lack. The kernels have their own.

#include <driftlock/core/backend.hpp>
#include <driftlock/core/fragments.hpp>

namespace driftlock {

/// For each pad of a row the first fragment in which it is noisy, or kNoIndex.
using NoisySince = std::array<std::uint32_t, kCellsPerTimeBin>;

/// Gives nothing if no pad of the row is noisy.
std::optional<NoisySince> find_noisy_pads(const Digits& digits, std::uint32_t global_row,
                                          const Conditions& conditions, const Fragments& fragments);

/// Appends the noisy pads of all rows.
void append_masked_pads(const Digits& digits, const Conditions& conditions,
                        std::vector<MaskedPad>& pads);

}  // namespace driftlock
