#pragma once

#include <driftlock/core/clusters.hpp>

namespace driftlock::reference {

/// The global row of clusters that are asked for in turn along a track. Nearly always that is the
/// row after the last answer, which saves the search.
class RowLookup {
 public:
  explicit RowLookup(const Clusters& clusters) : row_start_(clusters.row_start) {}

  std::uint32_t operator()(ClusterId id) {
    const bool is_next =
        row_ + 1 < kGlobalRows && id >= row_start_[row_ + 1] && id < row_start_[row_ + 2];
    row_ = is_next ? row_ + 1 : group_of(row_start_, id);
    return row_;
  }

 private:
  ConstSpan<std::uint32_t> row_start_;
  std::uint32_t row_ = 0;
};

}  // namespace driftlock::reference
