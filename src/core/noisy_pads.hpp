#pragma once

// Step 3 of docs/clustering.md, on the host. The reference masks pads by it, and the harness lists
// the masked pads by it. The kernels have their own version.

#include <driftlock/core/backend.hpp>
#include <driftlock/core/fragments.hpp>

namespace driftlock {

/// For each pad of a row, the first fragment in which it is noisy, or kNoIndex if it never is.
using NoisySince = std::array<std::uint32_t, kCellsPerTimeBin>;

/// Step 3, noisy pads. It returns nothing if no pad of the row is noisy.
std::optional<NoisySince> find_noisy_pads(const Digits& digits, std::uint32_t global_row,
                                          const Conditions& conditions, const Fragments& fragments);

/// Appends the noisy pads of all rows.
void append_masked_pads(const Digits& digits, const Conditions& conditions,
                        std::vector<MaskedPad>& pads);

}  // namespace driftlock
