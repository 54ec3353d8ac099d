#include <driftlock/harness/row_crossings.hpp>

#include <driftlock/core/geometry.hpp>
#include <driftlock/core/lists.hpp>

#include <algorithm>
#include <cmath>

namespace driftlock::harness {

std::uint32_t global_row_of(const Crossing& crossing) {
  return crossing.sector * kRows + crossing.row;
}

RowCrossings::RowCrossings(const Truth& truth)
    : truth_(truth), row_start_(kGlobalRows + 1, 0), entries_(truth.crossings.size()) {
  for (const Crossing& crossing : truth.crossings) ++row_start_[global_row_of(crossing)];
  counts_to_starts(row_start_);
  HostArray<std::uint32_t> next = row_start_;
  for (std::uint32_t i = 0; i < entries_.size(); ++i)
    entries_[next[global_row_of(truth.crossings[i])]++] = {truth.crossings[i].time_bin, i};
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    std::stable_sort(entries_.begin() + row_start_[row], entries_.begin() + row_start_[row + 1],
                     [](const Entry& a, const Entry& b) { return a.time_bin < b.time_bin; });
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
  constexpr float kReach = 3;
  const auto nearby = near(global_row_of(crossing), crossing.time_bin, kReach);
  return std::count_if(nearby.begin(), nearby.end(), [&](const Entry& entry) {
           return std::fabs(truth_.crossings[entry.index].pad - crossing.pad) <= kReach;
         }) > 1;
}

double RowCrossings::occupancy(std::uint32_t global_row, float time_bin) const {
  constexpr float kReach = 25;
  return 1000.0 * static_cast<double>(near(global_row, time_bin, kReach).size()) /
         (2.0 * kReach * row_geometry()[global_row % kRows].pads);
}

}  // namespace driftlock::harness
