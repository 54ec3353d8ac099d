// Step 10 of docs/clustering.md. One kernel counts each cluster's truth labels, and after a scan
// another writes them.

#include <driftlock/gpu/primitives/primitives.hpp>
#include "gpu/kernels/clustering/cells.hpp"

namespace driftlock::gpu {
namespace {

/// The 5 x 5 cells around a peak.
constexpr int kBlockCells = 25;

/// A cell's position in O2's order of collecting labels: the peak, then the inner ring by pad and
/// time, then the outer ring by the inner cell that leads to it.
__device__ int label_turn(Offset offset) {
  constexpr std::array<std::uint8_t, kBlockCells> kTurnByPadThenTime{
      10, 9, 12, 13, 14, 11, 1, 2, 3, 15, 16, 4, 0, 5, 17, 20, 6, 7, 8, 24, 19, 18, 21, 22, 23};
  return kTurnByPadThenTime[(offset.pad + 2) * 5 + offset.time + 2];
}

/// The digits that give a cluster its labels, indexed by `label_turn`. A cell that gives none has
/// kNoIndex.
using Donors = std::array<std::uint32_t, kBlockCells>;

__device__ Donors find_donors(const SharedCells& shared, std::uint32_t slot,
                              const ClusterSettings& settings) {
  Donors donors;
  for (std::uint32_t& donor : donors) donor = kNoIndex;
  shared.for_each_reached(
      slot, settings.bridge_threshold, [&](std::uint32_t i, Offset offset, Sharing sharing) {
        if (sharing.value_of(shared.cells.charge[i], shared.follows_shares) == 0) return;
        if (!offset.is_inner() && sharing.near() && !settings.o2_labels) return;
        donors[label_turn(offset)] = i;
      });
  return donors;
}

/// Whether the label at `position` of `labels.value` is the first of its kind among the donors'.
__device__ bool is_first_mention(const Donors& donors, ListsView labels, std::uint32_t position) {
  for (const std::uint32_t donor : donors) {
    if (donor == kNoIndex) continue;
    for (std::uint32_t j = labels.start[donor]; j < labels.start[donor + 1]; ++j) {
      if (labels.value[j] == labels.value[position]) return j == position;
    }
  }
  return false;
}

/// Step 10, truth labels. It calls `visit(label)` once for each of the cluster's labels, in order.
template <class Visit>
__device__ void for_each_label(const Donors& donors, ListsView labels, Visit visit) {
  for (const std::uint32_t donor : donors) {
    if (donor == kNoIndex) continue;
    for (std::uint32_t j = labels.start[donor]; j < labels.start[donor + 1]; ++j) {
      if (is_first_mention(donors, labels, j)) visit(labels.value[j]);
    }
  }
}

__global__ void count_labels(SharedCells shared, ListsView digit_labels,
                             ConstSpan<std::uint32_t> peak_slots, ClusterSettings settings,
                             Span<std::uint32_t> counts) {
  const std::size_t i = global_thread_index();
  if (i >= peak_slots.size()) return;
  std::uint32_t count = 0;
  for_each_label(find_donors(shared, peak_slots[i], settings), digit_labels,
                 [&](std::uint32_t /*label*/) { ++count; });
  counts[i] = count;
}

__global__ void write_labels(SharedCells shared, ListsView digit_labels,
                             ConstSpan<std::uint32_t> peak_slots, ClusterSettings settings,
                             ConstSpan<std::uint32_t> starts, Span<std::uint32_t> labels) {
  const std::size_t i = global_thread_index();
  if (i >= peak_slots.size()) return;
  std::uint32_t next = starts[i];
  for_each_label(find_donors(shared, peak_slots[i], settings), digit_labels,
                 [&](std::uint32_t label) { labels[next++] = label; });
}

}  // namespace

DeviceLists collect_labels(Stream& stream, const SharedCells& shared, ListsView digit_labels,
                           ConstSpan<std::uint32_t> peak_slots, const ClusterSettings& settings) {
  const Grid grid = one_thread_per(peak_slots.size());
  DeviceLists labels;
  labels.start = make_counts(stream, peak_slots.size(), "cluster label starts");
  launch(count_labels, grid, stream, shared, digit_labels, peak_slots, settings, labels.start);
  labels.value = {stream, scan_to_starts(stream, labels.start), "cluster labels"};
  launch(write_labels, grid, stream, shared, digit_labels, peak_slots, settings, labels.start,
         labels.value);
  return labels;
}

}  // namespace driftlock::gpu
