#include <driftlock/harness/qa/row_crossings.hpp>

#include <driftlock/core/geometry.hpp>

#include <algorithm>
#include <cmath>

namespace driftlock::harness {
namespace {

using Entries = ConstSpan<RowCrossings::Entry>;

constexpr float kOverlapReach = 3;
constexpr float kOccupancyReach = 25;

/// Gives what `RowCrossings::near` does, for times that ascend.
struct Window {
  Entries row;
  float reach;
  std::size_t first = 0, end = 0;

  Entries around(float time_bin) {
    while (first < row.size() && row[first].time_bin < time_bin - reach) ++first;
    while (end < row.size() && row[end].time_bin <= time_bin + reach) ++end;
    return row.slice(first, end);
  }
};

bool holds_two_near(Entries entries, float pad) {
  int count = 0;
  for (const auto* entry = entries.begin(); entry != entries.end() && count < 2; ++entry)
    count += std::fabs(entry->pad - pad) <= kOverlapReach ? 1 : 0;
  return count == 2;
}

double occupancy_of(Entries entries, std::uint32_t pads) {
  return 1000.0 * static_cast<double>(entries.size()) / (2.0 * kOccupancyReach * pads);
}

}  // namespace

std::uint32_t global_row_of(const Crossing& crossing) {
  return crossing.sector * kRows + crossing.row;
}

Lists crossings_by_row(const Truth& truth) {
  Lists rows{{HostArray<std::uint32_t>(kGlobalRows + 1, 0),
              HostArray<std::uint32_t>(truth.crossings.size())}};
  for (const Crossing& crossing : truth.crossings) ++rows.start[global_row_of(crossing)];
  counts_to_starts(rows.start);
  HostArray<std::uint32_t> next = rows.start;
  for (std::uint32_t i = 0; i < truth.crossings.size(); ++i)
    rows.value[next[global_row_of(truth.crossings[i])]++] = i;
  return rows;
}

RowCrossings::RowCrossings(const Truth& truth, const Detector& detector)
    : detector_(detector),
      is_overlapped_(truth.crossings.size()),
      occupancy_(truth.crossings.size()),
      entries_(truth.crossings.size()) {
  const Lists rows = crossings_by_row(truth);
  row_start_ = rows.start;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const Crossing& crossing = truth.crossings[rows.value[i]];
    entries_[i] = {crossing.time_bin, rows.value[i], crossing.pad};
  }
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    const auto entries = Span<Entry>(entries_).slice(row_start_[row], row_start_[row + 1]);
    std::ranges::stable_sort(entries, {}, &Entry::time_bin);
    Window close{entries, kOverlapReach}, wide{entries, kOccupancyReach};
    for (const Entry& entry : entries) {
      is_overlapped_[entry.index] = holds_two_near(close.around(entry.time_bin), entry.pad);
      occupancy_[entry.index] = occupancy_of(wide.around(entry.time_bin), detector.pads_in(row));
    }
  }
}

ConstSpan<RowCrossings::Entry> RowCrossings::near(std::uint32_t global_row, float time_bin,
                                                  float reach) const {
  const auto row =
      ConstSpan<Entry>(entries_).slice(row_start_[global_row], row_start_[global_row + 1]);
  const Entry* first = std::partition_point(
      row.begin(), row.end(), [&](const Entry& e) { return e.time_bin < time_bin - reach; });
  const Entry* end = std::partition_point(
      first, row.end(), [&](const Entry& e) { return e.time_bin <= time_bin + reach; });
  return {first, static_cast<std::size_t>(end - first)};
}

bool RowCrossings::is_overlapped(const Crossing& crossing) const {
  return holds_two_near(near(global_row_of(crossing), crossing.time_bin, kOverlapReach),
                        crossing.pad);
}

double RowCrossings::occupancy(std::uint32_t global_row, float time_bin) const {
  return occupancy_of(near(global_row, time_bin, kOccupancyReach), detector_.pads_in(global_row));
}

}  // namespace driftlock::harness
