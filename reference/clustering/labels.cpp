// Step 10 of docs/clustering.md.

#include "reference/clustering/labels.hpp"

#include <driftlock/core/formulas.hpp>

#include <algorithm>

namespace driftlock::reference {
namespace {

struct Offset {
  std::int32_t pad, time;
};

/// The peak, its inner ring and its outer ring, in O2's order of collecting truth labels.
constexpr std::array<Offset, 25> kLabelOrder{
    {{0, 0},   {-1, -1}, {-1, 0},  {-1, 1}, {0, -1}, {0, 1},  {1, -1}, {1, 0},  {1, 1},
     {-2, -1}, {-2, -2}, {-1, -2}, {-2, 0}, {-2, 1}, {-2, 2}, {-1, 2}, {0, -2}, {0, 2},
     {2, -1},  {2, -2},  {1, -2},  {2, 0},  {2, 1},  {2, 2},  {1, 2}}};

bool gives_labels(const std::int32_t* peak, Offset offset, const Settings& settings) {
  const bool shared = nn::labels_follow_shares(settings);
  const std::int32_t cell = peak[offset.time * kStride + offset.pad];
  if (value_of(cell, shared) == 0) return false;
  if (std::abs(offset.pad) < 2 && std::abs(offset.time) < 2) return true;
  const std::int32_t inner_cell = peak[sign_of(offset.time) * kStride + sign_of(offset.pad)];
  return value_of(inner_cell, shared) >
             settings.cluster.bridge_threshold * formulas::kChargeUnits &&
         (settings.cluster.o2_labels || (cell & cell_bits::kInnerPeaks) == 0);
}

}  // namespace

void collect_labels(const RowTask& task, const std::int32_t* peak, std::int32_t place,
                    ConstSpan<std::int32_t> places, Lists& labels) {
  const std::int32_t* first =
      std::lower_bound(places.begin(), places.end(), place - 2 * kStride - 2);
  const std::int32_t* last = std::upper_bound(first, places.end(), place + 2 * kStride + 2);
  const std::uint32_t list_start = labels.start.back();
  for (const Offset offset : kLabelOrder) {
    if (!gives_labels(peak, offset, task.conditions.settings)) continue;
    const std::int32_t* digit =
        std::lower_bound(first, last, place + offset.time * kStride + offset.pad);
    for (const std::uint32_t label :
         task.digits.labels[task.digits.row_start[task.global_row] + (digit - places.begin())]) {
      if (std::find(labels.value.begin() + list_start, labels.value.end(), label) ==
          labels.value.end()) {
        labels.value.push_back(label);
      }
    }
  }
  labels.start.push_back(static_cast<std::uint32_t>(labels.value.size()));
}

}  // namespace driftlock::reference
