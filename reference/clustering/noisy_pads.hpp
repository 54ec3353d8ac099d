#pragma once

#include <driftlock/reference/clustering/row_image.hpp>

namespace driftlock::reference {

/// For each pad of a row the first fragment in which it is noisy, or kNoIndex.
using NoisySince = std::array<std::uint32_t, kMaxPadsPerRow>;

/// `cells` are the row's valid digits, and `image_cells` their charges as the image holds them.
/// Gives nothing if no pad is noisy.
std::optional<NoisySince> find_noisy_pads(const RowTask& task, ConstSpan<Cell> cells,
                                          const std::int32_t* image_cells);

}  // namespace driftlock::reference
