#include <driftlock/gpu/kernels/clustering/cells.hpp>
#include <driftlock/gpu/primitives/primitives.hpp>

namespace driftlock::gpu {
namespace {

/// No cell of a digit's inner ring is further from it in the list.
constexpr std::uint32_t kListHalo = kMaxPadsPerRow + 1;

/// A block's digits and their halo, in shared memory.
struct ListTile {
  std::array<Cell, kMaxBlockSize + 2 * kListHalo> cell;
  std::array<std::uint16_t, kMaxBlockSize + 2 * kListHalo> charge;
};

/// Whether digit `i` of the tile beats its inner ring, which lies between `first` and `last`. Ties
/// go to the higher pad, then to the later time.
__device__ bool is_local_maximum(const ListTile& tile, std::uint32_t first, std::uint32_t last,
                                 std::uint32_t i) {
  const Cell own = tile.cell[i];
  const std::uint32_t charge = tile.charge[i];
  if (i > first && tile.cell[i - 1] == own - 1 && tile.charge[i - 1] > charge) return false;
  if (i + 1 < last && tile.cell[i + 1] == own + 1 && tile.charge[i + 1] >= charge) return false;
  for (int time = own < kCellsPerTimeBin ? 1 : -1; time <= 1; time += 2) {
    const Cell level = own + time * static_cast<int>(kCellsPerTimeBin);
    for (std::uint32_t j = seek(tile.cell.data(), first, last, i, level > 0 ? level - 1 : 0);
         j < last && tile.cell[j] <= level + 1; ++j) {
      const bool wins_tie = tile.cell[j] > level || (tile.cell[j] == level && time > 0);
      if (tile.charge[j] > charge || (tile.charge[j] == charge && wins_tie)) return false;
    }
  }
  return true;
}

/// The latest fragment of `layer` that starts at or before `time_bin`; negative if there is none.
__device__ std::int64_t fragment_in_layer(const Fragments& fragments, Layers layers,
                                          std::uint32_t layer, std::uint32_t time_bin) {
  const std::uint32_t latest = time_bin / fragments.stride();
  return std::int64_t{latest} - (latest + layers.count - layer) % layers.count;
}

__global__ void mark_candidates(Geometry geometry, CellsView cells, Layers layers,
                                ConstSpan<std::uint32_t> noisy_since, Fragments fragments,
                                ClusterSettings settings, Span<std::uint8_t> marks) {
  __shared__ ListTile tile;
  const std::size_t block_first = std::size_t{blockIdx.x} * blockDim.x;
  const std::size_t tile_first = block_first > kListHalo ? block_first - kListHalo : 0;
  const std::size_t block_last = block_first + blockDim.x + kListHalo;
  const std::size_t tile_last = block_last < cells.cell.size() ? block_last : cells.cell.size();
  for (std::size_t j = tile_first + threadIdx.x; j < tile_last; j += blockDim.x) {
    tile.cell[j - tile_first] = cells.cell[j];
    tile.charge[j - tile_first] = cells.charge[j];
  }
  __syncthreads();

  const std::size_t i = global_thread_index();
  if (i >= cells.cell.size()) return;
  const std::uint32_t row = cells.global_row[i];
  const std::size_t first = cells.row_start[row] > tile_first ? cells.row_start[row] : tile_first;
  const std::size_t last =
      cells.row_start[row + 1] < tile_last ? cells.row_start[row + 1] : tile_last;
  const int charge = tile.charge[i - tile_first];
  std::uint8_t mark = charge > settings.bridge_threshold * formulas::kChargeUnits ? kBridgeMark : 0;
  if (charge / formulas::kChargeUnits > settings.peak_cut &&
      is_local_maximum(tile, first - tile_first, last - tile_first, i - tile_first)) {
    mark = kCandidateMark | kBridgeMark;
  }

  const Cell cell = tile.cell[i - tile_first];
  const std::uint32_t since =
      noisy_since.empty()
          ? kNoIndex
          : noisy_since[pad_index(row / kRows, geometry[row % kRows], pad_of(cell))];
  for (std::uint32_t layer = 0; layer < layers.count; ++layer) {
    const bool noisy = since != kNoIndex &&
                       since <= fragment_in_layer(fragments, layers, layer, time_bin_of(cell));
    marks[layers.slot(i, layer)] = noisy ? 0 : mark;
  }
}

/// Sets of offsets around a candidate; see Offset::bit.
struct Surroundings {
  std::uint64_t rivals, valleys, bridges;
};

__device__ Surroundings survey(const CellsView& cells, Layers layers, ConstSpan<std::uint8_t> marks,
                               std::uint32_t candidate, std::uint32_t layer,
                               const ClusterSettings& settings) {
  const int charge = cells.charge[candidate];
  const auto is_valley = [&](int other) {
    return charge - other > settings.valley_depth * formulas::kChargeUnits &&
           255 * (charge - other) > settings.valley_fraction * charge;
  };
  // If an absent cell is no valley, no cell is.
  Surroundings around{0, is_valley(0) ? ~std::uint64_t{0} : 0, 0};
  for_each_near(cells, candidate, {2, 3}, [&](std::uint32_t i, Offset offset) {
    const std::uint8_t mark = marks[layers.slot(i, layer)];
    if ((mark & kCandidateMark) != 0 && cells.charge[i] > charge) around.rivals |= offset.bit();
    if ((mark & kBridgeMark) != 0) around.bridges |= offset.bit();
    if (!is_valley(cells.charge[i])) around.valleys &= ~offset.bit();
  });
  return around;
}

__device__ bool separated_from_rivals(const Surroundings& around) {
  for (int time = -3; time <= 3 && around.rivals != 0; ++time) {
    for (int pad = -2; pad <= 2; ++pad) {
      const Offset rival{pad, time};
      if ((around.rivals & rival.bit()) == 0) continue;
      const Offset step = rival.towards();
      const std::uint64_t further = time * time == 9 ? Offset{step.pad, 2 * step.time}.bit() : 0;
      if ((around.valleys & (step.bit() | further)) == 0) return false;
    }
  }
  return true;
}

/// Each candidate that is a peak adds itself to the counts of the cells that it shares.
__global__ void suppress_and_share(CellsView cells, Layers layers, ConstSpan<std::uint8_t> marks,
                                   ConstSpan<std::uint32_t> candidates, Fragments fragments,
                                   ClusterSettings settings, Span<std::uint32_t> sharing,
                                   Span<std::uint8_t> is_owned_peak) {
  const std::size_t k = global_thread_index();
  if (k >= candidates.size()) return;
  const std::uint32_t digit = candidates[k] / layers.count;
  const std::uint32_t layer = candidates[k] % layers.count;
  const Surroundings around = survey(cells, layers, marks, digit, layer, settings);
  if (!separated_from_rivals(around)) return;

  for_each_near(cells, digit, {2, 2}, [&](std::uint32_t i, Offset offset) {
    if (!offset.is_inner() && (around.bridges & offset.towards().bit()) == 0) return;
    const std::uint32_t slot = layers.slot(i, layer);
    const std::uint32_t count = offset.is_inner() ? Sharing::kInnerPeak : Sharing::kOuterPeak;
    atomicAdd(&sharing[slot / 4], count << slot % 4 * 8);
  });
  if (fragments.owner_of(time_bin_of(cells.cell[digit])) % layers.count == layer) {
    is_owned_peak[candidates[k]] = 1;
  }
}

}  // namespace

Peaks find_peaks(Stream& stream, Geometry geometry, const CellsView& cells, Layers layers,
                 ConstSpan<std::uint32_t> noisy_since, const Fragments& fragments,
                 const ClusterSettings& settings) {
  const std::size_t slots = cells.cell.size() * layers.count;
  DeviceArray<std::uint8_t> marks(stream, slots, "cell marks");
  launch(mark_candidates, one_thread_per(cells.cell.size()), stream, geometry, cells, layers,
         noisy_since, fragments, settings, marks);
  const auto candidates = indices_of_set_flags(stream, marks, kCandidateMark);

  auto sharing = zeroed<std::uint32_t>(stream, (slots + 3) / 4, "sharing counts");
  auto is_owned_peak = zeroed<std::uint8_t>(stream, slots, "is owned peak");
  launch(suppress_and_share, one_thread_per(candidates.size()), stream, cells, layers, marks,
         candidates, fragments, settings, sharing, is_owned_peak);
  return {indices_of_set_flags(stream, is_owned_peak), std::move(sharing)};
}

}  // namespace driftlock::gpu
