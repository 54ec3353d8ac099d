#pragma once

// Steps 4 to 7 of docs/clustering.md search around each digit, and read a few bytes here and there.
// So a block first copies its *tile*, a run of the sorted digits, to shared memory, together with a
// halo of digits on either side. It then searches that copy.

#include "gpu/kernels/clustering/cells.hpp"
#include "gpu/primitives/coalescing.hpp"

namespace driftlock::gpu {

/// No cell within two pads and three time bins of a digit is further from it in the list. It is
/// rounded up, so that a tile begins with a whole word of Sharing and on an aligned address.
constexpr std::uint32_t tile_halo(std::uint32_t widest_row_pads) {
  constexpr std::uint32_t kAlignment = 16;
  static_assert(kAlignment % Sharing::kSlotsPerWord == 0);
  return round_up(3 * widest_row_pads + 2, kAlignment);
}

// We chose these so that a tile fits shared memory. With several layers, a digit takes more room.
inline constexpr std::uint32_t kMostDigitsPerThread = 8, kMostLayeredDigitsPerThread = 2;
/// It gives each thread the most digits if rows are no wider than ALICE's.
inline constexpr std::uint32_t kTileDigits =
    kMostDigitsPerThread * kMaxBlockSize + 2 * tile_halo(DetectorShape().widest_row_pads);
/// It gives each thread a digit, however wide the rows are.
inline constexpr std::uint32_t kLayeredTileDigits = kMaxBlockSize + 2 * tile_halo(kMostPadsInRow);
inline constexpr std::uint32_t kTileSlots = Layers::kMost * kLayeredTileDigits;
static_assert(kTileDigits >= kLayeredTileDigits && kTileSlots >= kTileDigits);

/// Wider rows need a longer halo, which leaves less room for the block's own digits.
DRIFTLOCK_HOST_DEVICE constexpr std::uint32_t digits_per_thread(const CellsView& cells,
                                                                Layers layers) {
  const std::uint32_t most = layers.count == 1 ? kMostDigitsPerThread : kMostLayeredDigitsPerThread;
  const std::uint32_t room = layers.count == 1 ? kTileDigits : kLayeredTileDigits;
  const std::uint32_t fitting = (room - 2 * cells.halo) / kMaxBlockSize;
  return fitting < most ? fitting : most;
}

inline Grid one_block_per_tile(const CellsView& cells, Layers layers) {
  return one_thread_per(cells.cell.size(), digits_per_thread(cells, layers));
}

struct DigitTile {
  /// The block's digits and their halo. The whole block must call this, and pass a barrier before
  /// it reads them.
  __device__ CellsView load(const CellsView& all, Layers layers) {
    const BlockRun own(all.cell.size(), digits_per_thread(all, layers));
    const std::size_t first = own.first > all.halo ? own.first - all.halo : 0;
    const std::size_t last =
        own.last + all.halo < all.cell.size() ? own.last + all.halo : all.cell.size();
    return {all.row_start,
            stage(all.cell.slice(first, last), cell),
            stage(all.global_row.slice(first, last), global_row),
            stage(all.charge.slice(first, last), charge),
            all.halo,
            static_cast<std::uint32_t>(first)};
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
