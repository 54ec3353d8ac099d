#pragma once

#include <driftlock/core/clusters.hpp>

namespace driftlock::reference {

/// The global row of clusters that are asked for in turn along a track. Nearly always that is one
/// of the few rows after the last answer, which saves the search.
class RowLookup {
 public:
  explicit RowLookup(const Clusters& clusters) : row_start_(clusters.row_start) {}

  std::uint32_t operator()(ClusterId id) {
    if (id >= row_start_[row_]) {
      for (const std::uint32_t last = row_ + kFewRows; row_ < last; ++row_) {
        if (id < row_start_[row_ + 1]) return row_++;
      }
    }
    row_ = group_of(row_start_, id);
    return row_++;
  }

 private:
  static constexpr std::uint32_t kFewRows = 6;

  ConstSpan<std::uint32_t> row_start_;
  std::uint32_t row_ = 0;  ///< The likeliest answer.
};

}  // namespace driftlock::reference
