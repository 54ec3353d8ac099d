#pragma once

// Steps 4 to 7 of docs/clustering.md search around each digit, and read a few bytes here and there.
// So a block first copies its *tile*, a run of the sorted digits, to shared memory, together with a
// halo of digits on either side. It then searches that copy.

#include "gpu/kernels/clustering/cells.hpp"
#include "gpu/primitives/coalescing.hpp"

namespace driftlock::gpu {

/// No cell within two pads and three time bins of a digit is further from it in the list.
inline constexpr std::uint32_t kTileHalo = 3 * kMaxPadsPerRow + 2;

/// We chose these so that a tile fits shared memory. With several layers, a digit takes more room.
DRIFTLOCK_HOST_DEVICE constexpr std::uint32_t digits_per_thread(Layers layers) {
  return layers.count == 1 ? 8 : 2;
}
constexpr std::uint32_t tile_capacity(Layers layers) {
  return digits_per_thread(layers) * kMaxBlockSize + 2 * kTileHalo;
}
inline constexpr std::uint32_t kTileDigits = tile_capacity({1});
inline constexpr std::uint32_t kTileSlots = Layers::kMost * tile_capacity({Layers::kMost});
static_assert(kTileHalo % Sharing::kSlotsPerWord == 0 && kTileSlots >= kTileDigits);

inline Grid one_block_per_tile(const CellsView& cells, Layers layers) {
  return one_thread_per(cells.cell.size(), digits_per_thread(layers));
}

struct DigitTile {
  /// The block's digits and their halo. The whole block must call this, and pass a barrier before
  /// it reads them.
  __device__ CellsView load(const CellsView& all, Layers layers) {
    const BlockRun own(all.cell.size(), digits_per_thread(layers));
    const std::size_t first = own.first > kTileHalo ? own.first - kTileHalo : 0;
    const std::size_t last =
        own.last + kTileHalo < all.cell.size() ? own.last + kTileHalo : all.cell.size();
    return {all.row_start, stage(all.cell.slice(first, last), cell),
            stage(all.global_row.slice(first, last), global_row),
            stage(all.charge.slice(first, last), charge), static_cast<std::uint32_t>(first)};
  }

  std::array<Cell, kTileDigits> cell;
  std::array<std::uint16_t, kTileDigits> global_row, charge;
};

/// The words of Sharing that a tile's slots lie in.
struct SharingWords {
  __device__ SharingWords(const CellsView& tile, Layers layers)
      : first(layers.slot(tile.origin, 0) / Sharing::kSlotsPerWord),
        count(Sharing::words_for(tile.cell.size() * layers.count)) {}

  std::uint32_t first, count;
};

using SharingTile = std::array<std::uint32_t, kTileSlots / Sharing::kSlotsPerWord>;

/// For each tile, the index in the ascending `slots` at which its part starts. One more element
/// ends the last tile.
DeviceArray<std::uint32_t> split_by_tile(Stream& stream, const CellsView& cells, Layers layers,
                                         ConstSpan<std::uint32_t> slots);

}  // namespace driftlock::gpu
